/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Steps from a signal's handler to the code that it interrupted. Worker only. */
#pragma once

#include "symbolizer/unwind/walk.h"

/* For a @rule of the kind TACHO_RULE_SIGNAL. */
TachoEnd tacho_signal_step (const TachoWalk *walk, const TachoRule *rule, TachoRegs *regs);

/* Moves the leaf at @place, which was added, back into the return from a handler if it is that. */
void tacho_signal_correct_leaf (TachoWalk *walk, TachoPlace *place, TachoRegs *regs);
