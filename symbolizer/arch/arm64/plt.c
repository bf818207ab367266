/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Every linker makes a stub of the same parts, in 16 or 24 bytes:
 *
 *   [bti c]; adrp x16, SLOT; ldr x17, [x16, SLOT]; [add x16, x16, SLOT]; [autia1716]; br x17; [nop]
 */
#include "symbolizer/arch/arm64/parts.h"
#include "symbolizer/arch/plt-kind.h"

#define MAX_STUB_INSTRUCTIONS 6
#define BTI_C 0xd503245f

static guint64
find_slot (const TachoPltFile *self, guint64 first_elf_addr, guint64 elf_addr)
{
  const TachoMachineCode *code = TACHO_CODE_OF (self->file);
  guint64 at = elf_addr - elf_addr % TACHO_ARM64_SIZE;

  if (tacho_arm64_fetch (code, at) == BTI_C)
    return tacho_arm64_find_loaded_slot (code, at + TACHO_ARM64_SIZE);
  for (guint i = 0; i < MAX_STUB_INSTRUCTIONS && at >= first_elf_addr; i++, at -= TACHO_ARM64_SIZE)
    if (tacho_arm64_is_adrp (tacho_arm64_fetch (code, at)))
      return tacho_arm64_find_loaded_slot (code, at);
  return 0;
}

static guint64
find_jump (TachoElfFile *file, guint64 elf_addr)
{
  const TachoMachineCode *code = TACHO_CODE_OF (file);
  guint64 target;

  if (tacho_arm64_fetch (code, elf_addr) == BTI_C)
    elf_addr += TACHO_ARM64_SIZE;
  return tacho_arm64_get_flow (tacho_arm64_fetch (code, elf_addr), elf_addr, &target) ==
                 TACHO_FLOW_JUMP
             ? target
             : 0;
}

const TachoPltKind tacho_arm64_plt = {
  R_AARCH64_JUMP_SLOT, R_AARCH64_GLOB_DAT, R_AARCH64_IRELATIVE,
  R_AARCH64_RELATIVE,  find_slot,          find_jump,
};
