/* SPDX-License-Identifier: GPL-2.0-or-later */
/* There are two witnesses: the code, followed to its return, and the frame pointer. The code was
 * read after the sample and may not be followable. The frame pointer may be a caller's. */
#include "symbolizer/unwind/generated-step.h"

#include "symbolizer/unwind/code-sites.h"
#include "symbolizer/unwind/no-tables.h"

/* A runtime that keeps frame pointers still has a few stubs without. */
#define FRAMED_PER_FRAMELESS 256

typedef struct
{
  TachoWalk *walk;
  const TachoRegs *regs;
  TachoRule rule;
  gboolean is_read;
  TachoAttempt by_code;
  TachoAttempt by_fp;
} Step;

/* Whether the generated code of this process has been seen to set the frame pointer, as a rule. */
static gboolean
keeps_frame_pointers (const TachoSpace *space)
{
  return space->n_framed > space->n_frameless * FRAMED_PER_FRAMELESS;
}

static gboolean
leaves_fp_alone (const Step *self)
{
  return self->rule.kind == TACHO_RULE_SCANNED &&
         self->rule.saved[self->walk->arch->saved_fp] == TACHO_SAVED_SAME;
}

/* The JVM's interpreter enlarges its caller's frame, so a step by the frame pointer alone may have
 * left the stack pointer too low. */
static gboolean
is_sp_guessed (const Step *self)
{
  return self->regs->values[self->walk->arch->sp] == self->walk->guessed_sp;
}

static gboolean
do_agree (const Step *self)
{
  return self->by_code.kind != TACHO_CALLER_NONE && self->by_fp.kind != TACHO_CALLER_NONE &&
         self->by_code.regs.ip_slot == self->by_fp.regs.ip_slot;
}

/* Whether to take the caller that the code gave, where the frame pointer gives another or none. */
static gboolean
is_code_right (const Step *self)
{
  TachoWalk *walk = self->walk;
  const TachoRegs *caller = &self->by_code.regs;
  guint64 cfa = caller->values[walk->arch->sp];
  guint64 fp_cfa = self->by_fp.regs.values[walk->arch->sp];

  if (self->by_code.kind == TACHO_CALLER_NONE ||
      tacho_lacks_call (walk, caller->values[walk->arch->ip]))
    return FALSE;
  if (self->rule.flags & TACHO_RULE_RETURNS)
    return self->by_fp.kind == TACHO_CALLER_NONE || !is_sp_guessed (self) ||
           leaves_fp_alone (self) || walk->space->n_framed < walk->space->n_frameless;

  /* The scan ended at a jump, which may be a tail call or only a switch. In the middle of a
   * function the stack is aligned for calls, and then its top is no place for a return address. */
  if (cfa % walk->arch->call_alignment != 0 ||
      tacho_calls_only_native (walk, caller->values[walk->arch->ip]))
    return FALSE;
  if (self->by_fp.kind == TACHO_CALLER_NONE)
    return tacho_survives_trial (walk, *caller, 0);
  return cfa < fp_cfa && !is_sp_guessed (self) && !(self->rule.flags & TACHO_RULE_USES_FP) &&
         tacho_survives_trial (walk, *caller, fp_cfa);
}

/* A leaf tells nothing, since it may be in its prologue. Nor does a helper that works on its
 * caller's frame. */
static void
count_frame (const Step *self)
{
  TachoSpace *space = self->walk->space;

  if (self->regs->in_call && do_agree (self))
    space->n_framed++;
  else if (self->regs->in_call && !(self->rule.flags & TACHO_RULE_USES_FP))
    space->n_frameless++;
}

static void
follow (Step *self, gboolean afresh)
{
  const TachoRegs *regs = self->regs;

  self->is_read = tacho_code_sites_follow (self->walk, regs->values[self->walk->arch->ip],
                                           regs->in_call, afresh, &self->rule);
  self->by_code = tacho_attempt_by_rule (self->walk, &self->rule, regs);
}

/* Other code may have come to this address since its rule was made. So unless the frame pointer
 * confirms the rule, the code is read again. */
static gboolean
try_code (Step *self)
{
  follow (self, FALSE);
  if (self->is_read && !do_agree (self))
    follow (self, TRUE);
  return do_agree (self) || is_code_right (self);
}

/* The JVM's interpreter calls by a jump, so what returns to it follows no call. Its frame is then
 * the one that the frame pointer is at, and a step by that would skip it. */
static gboolean
returns_below_fp (const Step *self)
{
  return (self->rule.flags & TACHO_RULE_RETURNS) && self->by_code.kind == TACHO_CALLER_RUNTIME &&
         self->by_fp.kind != TACHO_CALLER_NONE && !is_sp_guessed (self) &&
         self->by_code.regs.ip_slot < self->by_fp.regs.ip_slot;
}

/* Frames are full of old return addresses, so rivals count only where nothing else tells. Code that
 * cannot be read is believed unless it is the outermost generated frame. */
static gboolean
is_fp_right (const Step *self)
{
  if (!self->is_read)
    return self->by_fp.kind == TACHO_CALLER_RUNTIME ||
           !tacho_has_rival (self->walk, self->regs, self->is_read);
  if ((self->rule.flags & TACHO_RULE_RETURNS) && leaves_fp_alone (self))
    return !tacho_has_rival (self->walk, self->regs, self->is_read);
  return (self->rule.flags & TACHO_RULE_USES_FP) || keeps_frame_pointers (self->walk->space) ||
         (!returns_below_fp (self) && !tacho_has_rival (self->walk, self->regs, self->is_read));
}

/* A runtime starts a task, such as a process of Erlang, on a stack whose first frame holds no frame
 * pointer and an address to end the task at, where no call was made. */
static gboolean
is_root (const Step *self)
{
  guint fp = self->walk->arch->fp;

  return (self->rule.flags & TACHO_RULE_IS_NO_CALL) && tacho_regs_has (self->regs, fp) &&
         self->regs->values[fp] == 0 && keeps_frame_pointers (self->walk->space);
}

/* The frame was taken for a call that ends there, but it is the address itself. */
static TachoEnd
end_at_root (TachoWalk *walk, const TachoRegs *regs)
{
  TachoPlace place;

  if (!tacho_walk_locate (walk, regs->values[walk->arch->ip], FALSE, &place))
    return TACHO_END_UNMAPPED;
  walk->n_frames--;
  tacho_walk_push (walk, &place);
  return TACHO_END_ENTRY;
}

TachoEnd
tacho_generated_step (TachoWalk *walk, const TachoPlace *place, TachoRegs *regs)
{
  Step self = { walk, regs, .by_fp = tacho_attempt_by_fp (walk, regs) };

  if (try_code (&self))
    {
      count_frame (&self);
      *regs = self.by_code.regs;
      return TACHO_STEPPED;
    }
  if (returns_below_fp (&self))
    count_frame (&self);
  if (is_root (&self))
    return end_at_root (walk, regs);
  if ((self.rule.flags & TACHO_RULE_RETURNS) && tacho_end_is_past_copy (self.by_code.end))
    return self.by_code.end;
  if (tacho_step_from_top (walk, place, self.by_fp.kind, regs))
    return TACHO_STEPPED;
  if (self.by_fp.kind != TACHO_CALLER_NONE && is_fp_right (&self))
    {
      *regs = self.by_fp.regs;
      walk->guessed_sp = regs->values[walk->arch->sp];
      return TACHO_STEPPED;
    }
  if (tacho_end_is_past_copy (self.by_fp.end))
    return self.by_fp.end;
  if (self.is_read)
    return TACHO_END_NO_RULE;
  return place->frame.kind == TACHO_FRAME_OFFSET ? TACHO_END_NO_FILE : TACHO_END_NO_CODE;
}
