/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Steps out of code that has no unwind tables, generated code above all. Worker only. */
#pragma once

#include "symbolizer/unwind/walk.h"

/* Takes only a caller whose last instruction was a call that can have led here. */
TachoEnd tacho_step_without_tables (TachoWalk *walk, const TachoPlace *place, TachoRegs *regs);

/* Whether @runtime_addr can be a return address at all. */
gboolean tacho_is_return_address (TachoWalk *walk, guint64 runtime_addr);
