/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the files for x86 share. Worker only. */
#pragma once

#include "symbolizer/arch/arch.h"

#include <Zydis/Zydis.h>

typedef struct
{
  ZydisDecodedInstruction info;
  ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
  guint64 target_elf_addr; /* of a direct call or jump, else 0 */
} TachoX86Instruction;

/* Leaving out the operands is several times faster. */
TachoFlow tacho_x86_decode (const TachoArch *arch, const TachoMachineCode *code, guint64 elf_addr,
                            gboolean with_operands, TachoX86Instruction *instruction);

/* The DWARF number of the general register that @reg is part of, or -1. */
int tacho_x86_get_reg (const TachoArch *arch, ZydisRegister reg);

/* The members of TachoArch that have files of their own. */
gboolean tacho_x86_format (const TachoArch *arch, const TachoMachineCode *code, guint64 elf_addr,
                           TachoInstructionText *result);
gboolean tacho_x86_follow (TachoScan *self, TachoScanPath *path);
extern const TachoPltKind tacho_x86_32_plt;
extern const TachoPltKind tacho_x86_64_plt;
