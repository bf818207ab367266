/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One step by libunwind's remote unwinder, which knows every DWARF expression. Worker only. */
#pragma once

#include "symbolizer/unwind/walk.h"

typedef struct TachoLibunwind TachoLibunwind;

TachoLibunwind *tacho_libunwind_new (void);
void tacho_libunwind_free (TachoLibunwind *self);

/* For 64-bit code only. @fde is the entry for @place in its file's .eh_frame. */
TachoEnd tacho_libunwind_step (TachoLibunwind *self, const TachoWalk *walk, const TachoPlace *place,
                               const TachoFde *fde, TachoRegs *regs);
