/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/unwind/no-tables.h"

#define MAX_TRIAL_STEPS 16
#define MAX_SEARCHED_WORDS 4096 /* of one frame */

/* What the frame that a step gave as @caller is, if it can be this frame's caller. */
static TachoCaller
check_step (TachoWalk *walk, TachoEnd end, const TachoRegs *caller)
{
  TachoCaller kind = end == TACHO_STEPPED
                         ? tacho_classify_caller (walk, caller->values[walk->arch->ip])
                         : TACHO_CALLER_NONE;

  return kind == TACHO_CALLER_OF_OTHER ? TACHO_CALLER_NONE : kind;
}

gboolean
tacho_survives_trial (TachoWalk *walk, TachoRegs regs, guint64 fp_cfa)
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
is_rival (TachoWalk *walk, TachoRegs regs, guint64 slot, gboolean counts_generated)
{
  const TachoArch *arch = walk->arch;
  TachoCaller kind = TACHO_CALLER_NONE;
  guint64 word;

  if (tacho_walk_read (walk, slot, &word))
    kind = tacho_classify_caller (walk, word);
  if (kind == TACHO_CALLER_RUNTIME)
    return counts_generated && !tacho_lacks_call (walk, word);
  if (kind != TACHO_CALLER_NATIVE)
    return FALSE;
  tacho_regs_set (&regs, arch->ip, word);
  tacho_regs_set (&regs, arch->sp, slot + arch->word_size);
  regs.in_call = TRUE;
  return tacho_survives_trial (walk, regs, regs.values[arch->fp] + 2 * arch->word_size);
}

gboolean
tacho_has_rival (TachoWalk *walk, const TachoRegs *regs, gboolean counts_generated)
{
  const TachoArch *arch = walk->arch;
  guint64 sp = regs->values[arch->sp];
  guint64 n_words = (regs->values[arch->fp] - sp) / arch->word_size;

  for (guint64 i = 0; i < n_words; i++)
    if (i == MAX_SEARCHED_WORDS ||
        is_rival (walk, *regs, sp + i * arch->word_size, counts_generated))
      return TRUE;
  return FALSE;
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
step_frameless (TachoWalk *walk, const TachoPlace *place, guint n_words, TachoCaller fp_caller,
                TachoRegs *regs)
{
  const TachoArch *arch = walk->arch;
  TachoRule rule = { .cfa_reg = arch->sp,
                     .cfa_offset = (gint32) ((n_words + 1) * arch->word_size) };
  guint64 sp = regs->values[arch->sp], fp = regs->values[arch->fp], top;
  guint64 cfa = sp + (guint64) rule.cfa_offset;
  TachoRegs caller = *regs;
  gboolean certain;
  TachoCaller kind;

  if (fp_caller != TACHO_CALLER_NONE && fp < cfa)
    return FALSE;
  kind = check_step (walk, tacho_walk_apply (walk, &rule, &caller), &caller);
  if (kind == TACHO_CALLER_NONE || (place->frame.kind != TACHO_FRAME_ELF &&
                                    tacho_calls_only_native (walk, caller.values[arch->ip])))
    return FALSE;

  if (n_words == 0)
    certain = fp == cfa || is_at_jit_start (walk, place);
  else /* between the prologue's push of the frame pointer and its move */
    certain = !regs->in_call && tacho_walk_read (walk, sp, &top) && top == fp;

  if (!certain &&
      (fp_caller == TACHO_CALLER_RUNTIME || tacho_lacks_call (walk, caller.values[arch->ip]) ||
       cfa % arch->call_alignment != 0 ||
       (kind == TACHO_CALLER_RUNTIME && fp_caller != TACHO_CALLER_NONE) ||
       !tacho_survives_trial (walk, caller,
                              fp_caller != TACHO_CALLER_NONE ? fp + 2 * arch->word_size : 0)))
    return FALSE;
  *regs = caller;
  return TRUE;
}

static TachoEnd
return_by_reg (const TachoWalk *walk, const TachoRule *rule, TachoRegs *regs)
{
  if (!tacho_regs_has (regs, (guint) rule->reload_offset))
    return TACHO_END_BAD_FRAME;
  regs->values[walk->arch->ip] = regs->values[rule->reload_offset];
  regs->values[walk->arch->sp] += (guint64) rule->cfa_offset;
  regs->valid &= ~(1U << rule->reload_offset);
  regs->in_call = TRUE;
  return TACHO_STEPPED;
}

static TachoEnd
apply_scanned (const TachoWalk *walk, TachoRule rule, TachoRegs *regs)
{
  guint fp = walk->arch->fp;
  guint64 base = regs->values[rule.cfa_reg], sp, caller_fp = 0;
  gboolean has_caller_fp = (rule.flags & TACHO_RULE_FP_AT_FP) && tacho_regs_has (regs, fp) &&
                           tacho_walk_read (walk, regs->values[fp], &caller_fp);
  TachoEnd end;

  if (rule.flags & TACHO_RULE_RETURNS_BY_REG)
    return return_by_reg (walk, &rule, regs);
  if (rule.flags & TACHO_RULE_RELOADS_SP)
    {
      if (!tacho_regs_has (regs, rule.cfa_reg) ||
          !tacho_walk_read (walk, base + (guint64) rule.reload_offset, &sp) ||
          sp - base > TACHO_MAX_STACK_LIMIT)
        return TACHO_END_BAD_FRAME;
      rule.cfa_offset += (gint32) (sp - base);
    }
  end = tacho_walk_apply (walk, &rule, regs);
  if (end == TACHO_STEPPED && has_caller_fp)
    tacho_regs_set (regs, fp, caller_fp);
  return end;
}

TachoAttempt
tacho_attempt_by_fp (TachoWalk *walk, const TachoRegs *regs)
{
  TachoAttempt attempt = { .regs = *regs };

  attempt.end = tacho_walk_follow_fp (walk, &attempt.regs);
  attempt.kind = check_step (walk, attempt.end, &attempt.regs);
  return attempt;
}

TachoAttempt
tacho_attempt_by_rule (TachoWalk *walk, const TachoRule *rule, const TachoRegs *regs)
{
  TachoAttempt attempt = { *regs, TACHO_END_NO_RULE, TACHO_CALLER_NONE };

  if (rule->kind == TACHO_RULE_SCANNED)
    attempt.end = apply_scanned (walk, *rule, &attempt.regs);
  attempt.kind = check_step (walk, attempt.end, &attempt.regs);
  return attempt;
}

TachoEnd
tacho_attempt_take (const TachoAttempt *attempt, TachoRegs *regs)
{
  if (attempt->kind == TACHO_CALLER_NONE)
    return tacho_end_is_past_copy (attempt->end) ? attempt->end : TACHO_END_NO_RULE;
  *regs = attempt->regs;
  return TACHO_STEPPED;
}

gboolean
tacho_step_from_top (TachoWalk *walk, const TachoPlace *place, TachoCaller fp_caller,
                     TachoRegs *regs)
{
  return (!regs->in_call && step_frameless (walk, place, 0, fp_caller, regs)) ||
         step_frameless (walk, place, 1, fp_caller, regs);
}

TachoEnd
tacho_step_without_tables (TachoWalk *walk, const TachoPlace *place, TachoRegs *regs)
{
  TachoAttempt attempt = tacho_attempt_by_rule (walk, &place->rule, regs);

  if (attempt.kind != TACHO_CALLER_NONE || tacho_end_is_past_copy (attempt.end))
    return tacho_attempt_take (&attempt, regs);
  attempt = tacho_attempt_by_fp (walk, regs);
  if (tacho_step_from_top (walk, place, attempt.kind, regs))
    return TACHO_STEPPED;
  if (attempt.kind == TACHO_CALLER_NATIVE && !(place->rule.flags & TACHO_RULE_USES_FP) &&
      tacho_has_rival (walk, regs, FALSE))
    return TACHO_END_NO_RULE;
  return tacho_attempt_take (&attempt, regs);
}

/* Tables are doubted only at the leaf, as in assembly that pushes without telling them. Further up,
 * a step that fails more likely shows that an earlier one was wrong. */
gboolean
tacho_step_by_code_alone (TachoWalk *walk, TachoRegs *regs)
{
  TachoAttempt attempt;
  TachoPlace place;

  if (!tacho_walk_locate (walk, regs->values[walk->arch->ip], regs->in_call, &place) ||
      place.frame.kind != TACHO_FRAME_ELF ||
      ((place.rule.flags & TACHO_RULE_IS_32_BIT) != 0) != (walk->arch->word_size == 4) ||
      (regs->in_call &&
       (place.rule.kind == TACHO_RULE_CFI || place.rule.kind == TACHO_RULE_COMPLEX)))
    return FALSE;
  attempt = tacho_attempt_by_rule (walk,
                                   tacho_rule_cache_get_by_code (walk->rules, place.region->module,
                                                                 place.elf_addr, regs->in_call),
                                   regs);
  if (attempt.end != TACHO_STEPPED || !tacho_can_be_caller (walk, &place, &attempt.regs) ||
      !tacho_survives_trial (walk, attempt.regs, 0))
    return FALSE;
  *regs = attempt.regs;
  return TRUE;
}
