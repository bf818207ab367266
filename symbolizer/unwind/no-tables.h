/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Steps out of code that has no unwind tables, generated code above all. Worker only. */
#pragma once

#include "symbolizer/unwind/callers.h"

/* Takes only a caller whose last instruction was a call that can have led here. */
TachoEnd tacho_step_without_tables (TachoWalk *walk, const TachoPlace *place, TachoRegs *regs);

/* The last resort where no rule led anywhere: follows the code of a file past jumps by a pointer,
 * and whatever its tables say. */
gboolean tacho_step_by_code_alone (TachoWalk *walk, TachoRegs *regs);

/* The rest are the parts of that step, which generated-step.c shares. */

/* Where one way of stepping leads. */
typedef struct
{
  TachoRegs regs;
  TachoEnd end;
  TachoCaller kind; /* TACHO_CALLER_NONE unless it can be this frame's caller */
} TachoAttempt;

static inline gboolean
tacho_end_is_past_copy (TachoEnd end)
{
  return end == TACHO_END_COPY_LIMIT || end == TACHO_END_UNREADABLE;
}

/* A return address on the stack may be left over from an earlier call. This walks on from @regs
 * and says whether the frames fit, and whether one of them owns the frame pointer's frame, which
 * ends at @fp_cfa if there is one. */
gboolean tacho_survives_trial (TachoWalk *walk, TachoRegs regs, guint64 fp_cfa);

/* If the code never set the frame pointer, its own return address lies below the frame that this
 * leads to. So a step by the frame pointer is proved if no word down there can be one. */
gboolean tacho_has_rival (TachoWalk *walk, const TachoRegs *regs, gboolean counts_generated);

TachoAttempt tacho_attempt_by_fp (TachoWalk *walk, const TachoRegs *regs);
TachoAttempt tacho_attempt_by_rule (TachoWalk *walk, const TachoRule *rule, const TachoRegs *regs);

/* Sets @regs to the caller that it found, or says why the walk ends. */
TachoEnd tacho_attempt_take (const TachoAttempt *attempt, TachoRegs *regs);

/* Steps to a return address in the top two words of the stack or in the link register, if the
 * frames above fit it better than they fit the frame pointer, which leads to @fp_caller. */
gboolean tacho_step_from_top (TachoWalk *walk, const TachoPlace *place, TachoCaller fp_caller,
                              TachoRegs *regs);
