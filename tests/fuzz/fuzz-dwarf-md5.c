/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The header of a DWARF line table. */
#include "capture/source-stamp.h"
#include "symbolizer/names/dwarf-md5.h"
#include "tests/fuzz/fuzz.h"

int
LLVMFuzzerTestOneInput (const guint8 *data, gsize size)
{
  g_autoptr (GPtrArray) md5s = tacho_dwarf_list_md5s (tacho_cursor (data, size), 0);

  for (guint i = 0; i < md5s->len; i++)
    fuzz_touch (md5s->pdata[i], TACHO_MD5_SIZE);
  return 0;
}
