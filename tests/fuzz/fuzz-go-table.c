/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Go's .gopclntab. The same bytes also serve as the trees of inlined calls. */
#include "symbolizer/runtimes/go/table.h"
#include "tests/fuzz/fuzz.h"

int
LLVMFuzzerTestOneInput (const guint8 *data, gsize size)
{
  g_autoptr (TachoGoTable) table = tacho_go_table_new (data, size, 0);
  g_autoptr (GArray) levels = g_array_new (FALSE, FALSE, sizeof (TachoNameLevel));

  if (table != NULL)
    {
      tacho_go_table_set_funcdata (table, data, size);
      tacho_go_table_check_funcdata (table);
    }

  /* Around the functions of the seeds, and then up to the top of the address space. */
  for (guint i = 0; table != NULL && i < 64; i++)
    {
      guint64 elf_addr = i < 56 ? 0xff0 + 5 * i : G_MAXUINT64 >> 8 * (63 - i);
      TachoGoFrame frame;

      if (tacho_go_table_find_frame (table, elf_addr, &frame))
        fuzz_touch_string (frame.function);
      g_array_set_size (levels, 0);
      tacho_go_table_find_levels (table, elf_addr, levels);
      fuzz_touch_levels ((const TachoNameLevel *) levels->data, levels->len);
    }
  return 0;
}
