/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Evaluates the expressions of DWARF call frame information. Worker only. */
#pragma once

#include "symbolizer/unwind/walk.h"

/* Steps by a row that no rule can hold, as in a PLT, vfork or a function that realigns its stack.
 * Returns TACHO_END_NO_RULE for an expression that it does not know. */
TachoEnd tacho_cfi_step (const TachoWalk *walk, const TachoPlace *place, TachoRegs *regs);
