/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Unwinding by DWARF call frame information, as libdw reads it. Worker only. */
#pragma once

#include "symbolizer/unwind/walk.h"

/* Fills @rule from the row for @elf_addr. FALSE if that cannot be read. */
gboolean tacho_cfi_find_rule (const TachoArch *arch, Dwarf_CFI *cfi, guint64 elf_addr,
                              TachoRule *rule);

/* Steps by a row that no rule can hold, as in a PLT, vfork or a function that realigns its stack.
 * Returns TACHO_END_NO_RULE for an expression that it does not know. */
TachoEnd tacho_cfi_step (const TachoWalk *walk, const TachoPlace *place, TachoRegs *regs);
