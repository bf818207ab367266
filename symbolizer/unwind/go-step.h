/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Steps through Go's frames, and across its switches of stack. Worker only. */
#pragma once

#include "symbolizer/unwind/walk.h"

/* Steps by a TACHO_RULE_GO or TACHO_RULE_GO_SWITCH. Where the goroutine's stack was not copied,
 * it may finish the walk from the kernel's chain. */
TachoEnd tacho_go_step (TachoWalk *walk, const TachoPlace *place, TachoRegs *regs);
