/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel's description of its types. */
#include "collector/loader/btf-offsets.h"
#include "tests/fuzz/fuzz.h"

#include <unistd.h>

int
LLVMFuzzerTestOneInput (const guint8 *data, gsize size)
{
  int fd = fuzz_file (data, size);
  g_autofree char *path = g_strdup_printf ("/proc/self/fd/%d", fd);
  g_autoptr (GError) error = NULL;
  guint32 offset;
  const TachoBtfField fields[] = { { "task", "mm", &offset, 0 }, { "task", "pid", &offset, 0 } };

  g_assert_true (tacho_btf_find_offsets (path, fields, G_N_ELEMENTS (fields), &error) ==
                 (error == NULL));
  close (fd);
  return 0;
}
