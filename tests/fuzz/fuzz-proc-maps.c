/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The text of /proc/PID/maps, whose paths the process chooses. */
#include "collector/system/proc.h"
#include "tests/fuzz/fuzz.h"

static void
check (const TachoMmapRecord *mmap, const TachoMmapRecord *around, gpointer data)
{
  if (around != NULL)
    fuzz_touch_string (around->path);
  fuzz_touch_string (mmap->path);
  g_assert_cmpuint (mmap->runtime_addr + mmap->size, >, mmap->runtime_addr);
}

int
LLVMFuzzerTestOneInput (const guint8 *data, gsize size)
{
  g_autofree char *text = g_strndup ((const char *) data, size);

  tacho_proc_parse_maps (text, check, NULL);
  return 0;
}
