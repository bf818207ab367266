/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The first step of a precise event, such as perf's cycles:P. Its sample names one instruction, but
 * has the registers and the stack from after it. With Intel's PEBS that is mostly right after, and
 * with AMD's IBS it can be much later. Worker only. */
#pragma once

#include "symbolizer/unwind/walk.h"

/* Moves the leaf at @place to where @regs are true. FALSE if it has returned. */
gboolean tacho_precise_catch_up (TachoWalk *walk, TachoPlace *place, TachoRegs *regs);

/* Adds the frame that the leaf at @place has returned to, and sets @place and @regs to it. */
TachoEnd tacho_precise_add_returned_to (TachoWalk *walk, TachoPlace *place, TachoRegs *regs);
