/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One step by libunwind's remote unwinder, which knows every DWARF expression. Worker only. */
#pragma once

#include "symbolizer/unwind/walk.h"

typedef struct TachoLibunwind TachoLibunwind;

TachoLibunwind *tacho_libunwind_new (void);
void tacho_libunwind_free (TachoLibunwind *self);

/* Returns FALSE for what libunwind cannot do: 32-bit code and all that is not in .eh_frame.
 * Otherwise sets the step's result. */
gboolean tacho_libunwind_step (TachoLibunwind *self, const TachoWalk *walk, const TachoPlace *place,
                               TachoRegs *regs, TachoEnd *end);
