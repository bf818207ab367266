/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What plt.c asks of a processor. */
#pragma once

#include "symbolizer/arch/arch.h"
#include "symbolizer/elf/elf-section.h"

typedef struct
{
  TachoElfFile *file;
  TachoSection lazy_relocations;
  guint64 got_elf_addr; /* what %ebx holds in x86's 32-bit position-independent code */
} TachoPltFile;

struct TachoPltKind
{
  /* The types of relocation. @relative is 0 where the addend is in the slot, and not beside it. */
  guint32 jump_slot;
  guint32 global_data;
  guint32 indirect;
  guint32 relative;

  /* The slot that the stub around @elf_addr jumps through, or 0. Its section starts at
   * @first_elf_addr. */
  guint64 (*find_slot) (const TachoPltFile *plt, guint64 first_elf_addr, guint64 elf_addr);

  /* Where the code at @elf_addr jumps to, if it does nothing else; or 0. */
  guint64 (*find_jump) (TachoElfFile *file, guint64 elf_addr);
};
