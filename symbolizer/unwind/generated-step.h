/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The step out of code that is in no ELF file: generated code, or a PE file of .NET. Worker only.
 */
#pragma once

#include "symbolizer/unwind/walk.h"

TachoEnd tacho_generated_step (TachoWalk *walk, const TachoPlace *place, TachoRegs *regs);
