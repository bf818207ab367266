/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The tables of an ELF file that tacho reads itself: unwind entries, the PLT and exports. */
#include "symbolizer/arch/plt.h"
#include "symbolizer/elf/exports.h"
#include "tests/fuzz/fuzz.h"

#include <unistd.h>

int
LLVMFuzzerTestOneInput (const guint8 *data, gsize size)
{
  int fd = fuzz_file (data, size);
  g_autoptr (TachoElfFile) file = tacho_elf_file_new (fd);
  TachoPlt *plt;

  close (fd);
  if (file == NULL || tacho_elf_file_get_elf (file) == NULL)
    return 0;
  tacho_exports_find (file, "near", NULL);
  plt = tacho_plt_new (file);
  for (guint64 elf_addr = 0; elf_addr < 0x400; elf_addr += 7)
    {
      TachoPltTarget target;
      TachoFde fde;

      if (tacho_elf_file_find_eh_frame (file, elf_addr, &fde) ||
          tacho_elf_file_find_debug_frame (file, elf_addr, &fde))
        g_assert_true (fde.start_elf_addr <= elf_addr && elf_addr < fde.end_elf_addr);
      tacho_plt_find (plt, elf_addr, &target);
      tacho_stub_jumps_to (file, elf_addr, 0);
    }
  tacho_plt_free (plt);
  return 0;
}
