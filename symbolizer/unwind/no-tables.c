/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/unwind/no-tables.h"

#define MAX_TRIAL_STEPS 16

typedef enum
{
  CALLER_NONE,
  CALLER_OF_OTHER, /* its callee is known, and has tables */
  CALLER_NATIVE,   /* code with tables */
  CALLER_RUNTIME,  /* generated code, or such as V8's builtins: it keeps frame pointers */
} Caller;

static Caller
classify (TachoWalk *walk, guint64 runtime_addr)
{
  TachoPlace place;

  if (!tacho_walk_locate (walk, runtime_addr, TRUE, &place))
    return CALLER_NONE;
  if (place.frame.kind != TACHO_FRAME_ELF)
    return CALLER_RUNTIME;
  if (place.rule.kind == TACHO_RULE_SIGNAL || place.rule.kind == TACHO_RULE_ENTRY)
    return CALLER_NATIVE;

  switch (tacho_rule_cache_get_call (walk->rules, place.region->module, place.elf_addr + 1))
    {
    case TACHO_CALL_OPEN:
      return place.rule.kind == TACHO_RULE_NONE || place.rule.kind == TACHO_RULE_SCANNED
                 ? CALLER_RUNTIME
                 : CALLER_NATIVE;
    case TACHO_CALL_CLOSED:
      return CALLER_OF_OTHER;
    default:
      return CALLER_NONE;
    }
}

gboolean
tacho_is_return_address (TachoWalk *walk, guint64 runtime_addr)
{
  return classify (walk, runtime_addr) != CALLER_NONE;
}

/* What the frame that a step gave as @caller is, if it can be this frame's caller. */
static Caller
check_step (TachoWalk *walk, TachoEnd end, const TachoRegs *caller)
{
  Caller kind =
      end == TACHO_STEPPED ? classify (walk, caller->values[walk->arch->ip]) : CALLER_NONE;

  return kind == CALLER_OF_OTHER ? CALLER_NONE : kind;
}

/* A return address on the stack may be left over from an earlier call. This walks on from @regs
 * and says whether the frames fit, and whether one of them owns the frame pointer's frame, which
 * ends at @fp_cfa if there is one. */
static gboolean
survives_trial (TachoWalk *walk, TachoRegs regs, guint64 fp_cfa)
{
  const TachoArch *arch = walk->arch;

  for (guint i = 0; i < MAX_TRIAL_STEPS; i++)
    {
      TachoPlace place;

      if (!tacho_walk_locate (walk, regs.values[arch->ip], TRUE, &place))
        return FALSE;
      if (place.rule.kind != TACHO_RULE_CFI)
        break;
      if (tacho_walk_apply (walk, &place.rule, &regs) != TACHO_STEPPED)
        return i > 0;
      if (regs.values[arch->sp] == fp_cfa)
        return place.rule.cfa_reg == arch->fp;
    }
  return TRUE;
}

static gboolean
is_at_jit_start (TachoWalk *walk, const TachoPlace *place)
{
  guint32 entry = place->frame.kind == TACHO_FRAME_JIT
                      ? tacho_walk_find_jit_entry (walk, place->frame.addr)
                      : 0;

  return entry != 0 && tacho_walk_find_jit_entry (walk, place->frame.addr - 1) != entry;
}

/* Following the frame pointer skips the caller of a function that has set up no frame. Such a
 * function has its return address on top of the stack, or, with @n_words 1, under the one word
 * that aligns the stack, as in CPython's trampolines. */
static gboolean
step_frameless (TachoWalk *walk, const TachoPlace *place, guint n_words, Caller fp_caller,
                TachoRegs *regs)
{
  const TachoArch *arch = walk->arch;
  TachoRule rule = { .cfa_reg = arch->sp,
                     .cfa_offset = (gint32) ((n_words + 1) * arch->word_size) };
  guint64 sp = regs->values[arch->sp], fp = regs->values[arch->fp], top;
  guint64 cfa = sp + (guint64) rule.cfa_offset;
  TachoRegs caller = *regs;
  gboolean certain;
  Caller kind;

  if (fp_caller != CALLER_NONE && fp < cfa)
    return FALSE;
  kind = check_step (walk, tacho_walk_apply (walk, &rule, &caller), &caller);
  if (kind == CALLER_NONE)
    return FALSE;

  if (n_words == 0)
    certain = fp == cfa || is_at_jit_start (walk, place);
  else /* between the prologue's push of the frame pointer and its move */
    certain = !regs->in_call && tacho_walk_read (walk, sp, &top) && top == fp;

  if (!certain &&
      (fp_caller == CALLER_RUNTIME || cfa % arch->call_alignment != 0 ||
       (kind == CALLER_RUNTIME && fp_caller != CALLER_NONE) ||
       !survives_trial (walk, caller, fp_caller != CALLER_NONE ? fp + 2 * arch->word_size : 0)))
    return FALSE;
  *regs = caller;
  return TRUE;
}

static TachoEnd
apply_scanned (const TachoWalk *walk, TachoRule rule, TachoRegs *regs)
{
  guint64 base = regs->values[rule.cfa_reg], sp;

  if (rule.flags & TACHO_RULE_RELOADS_SP)
    {
      if (!tacho_regs_has (regs, rule.cfa_reg) ||
          !tacho_walk_read (walk, base + (guint64) rule.reload_offset, &sp) ||
          sp - base > TACHO_MAX_STACK_LIMIT)
        return TACHO_END_BAD_FRAME;
      rule.cfa_offset += (gint32) (sp - base);
    }
  return tacho_walk_apply (walk, &rule, regs);
}

TachoEnd
tacho_step_without_tables (TachoWalk *walk, const TachoPlace *place, TachoRegs *regs)
{
  TachoRegs caller = *regs;
  guint fp = walk->arch->fp;
  guint64 caller_fp;
  Caller fp_caller;
  TachoEnd end;

  if (place->rule.kind == TACHO_RULE_SCANNED)
    {
      end = apply_scanned (walk, place->rule, &caller);
      if (check_step (walk, end, &caller) != CALLER_NONE)
        {
          if ((place->rule.flags & TACHO_RULE_FP_AT_FP) && tacho_regs_has (regs, fp) &&
              tacho_walk_read (walk, regs->values[fp], &caller_fp))
            tacho_regs_set (&caller, fp, caller_fp);
          *regs = caller;
          return TACHO_STEPPED;
        }
      if (end == TACHO_END_COPY_LIMIT || end == TACHO_END_UNREADABLE)
        return end;
      caller = *regs;
    }

  end = tacho_walk_follow_fp (walk, &caller);
  fp_caller = check_step (walk, end, &caller);
  if ((!regs->in_call && step_frameless (walk, place, 0, fp_caller, regs)) ||
      step_frameless (walk, place, 1, fp_caller, regs))
    return TACHO_STEPPED;
  if (fp_caller == CALLER_NONE)
    return end == TACHO_END_COPY_LIMIT || end == TACHO_END_UNREADABLE ? end : TACHO_END_NO_RULE;
  *regs = caller;
  return TACHO_STEPPED;
}
