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
      if (regs.ip_slot + arch->word_size == fp_cfa)
        return place.rule.cfa_reg == arch->fp || (place.rule.flags & TACHO_RULE_HAS_RECORD);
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
    {
      word = tacho_walk_strip (walk, word);
      kind = tacho_classify_caller (walk, word);
    }
  if (kind == TACHO_CALLER_RUNTIME)
    return counts_generated && !tacho_lacks_call (walk, word);
  if (kind != TACHO_CALLER_NATIVE)
    return FALSE;
  tacho_walk_return_to (walk, &regs, word, slot, slot + arch->word_size);
  regs.is_sp_low = arch->link != 0;
  return tacho_survives_trial (walk, regs, regs.values[arch->fp] + 2 * arch->word_size);
}

/* The return address in a leaf's link register, unless the frame pointer leads to the same; or 0.
 * It is either the leaf's own, or left over from the leaf's last call. */
static guint64
find_linked_rival (TachoWalk *walk, const TachoRegs *regs)
{
  const TachoArch *arch = walk->arch;
  guint64 link, saved = 0;

  if (arch->link == 0 || !tacho_regs_has (regs, arch->link))
    return 0;
  link = tacho_walk_strip (walk, regs->values[arch->link]);
  tacho_walk_read (walk, regs->values[arch->fp] + arch->word_size, &saved);
  return link != tacho_walk_strip (walk, saved) && tacho_is_return_address (walk, link) ? link : 0;
}

gboolean
tacho_has_rival (TachoWalk *walk, const TachoRegs *regs, gboolean counts_generated)
{
  const TachoArch *arch = walk->arch;
  guint64 sp = regs->values[arch->sp];
  guint64 n_words = (regs->values[arch->fp] - sp) / arch->word_size;

  if (find_linked_rival (walk, regs) != 0)
    return TRUE;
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

/* The link register is the leaf's own if it leads out of the leaf's function: into code with
 * tables, or into another function that the runtime has named. */
static gboolean
step_by_link (TachoWalk *walk, const TachoPlace *place, TachoRegs *regs)
{
  guint64 link = find_linked_rival (walk, regs);
  TachoRegs caller = *regs;
  guint32 own, other;
  TachoCaller kind;

  if (link == 0)
    return FALSE;
  tacho_walk_return_to (walk, &caller, link, 0, regs->values[walk->arch->sp]);
  caller.is_sp_low = !is_at_jit_start (walk, place);
  kind = check_step (walk, TACHO_STEPPED, &caller);
  own = place->frame.kind == TACHO_FRAME_JIT ? tacho_walk_find_jit_entry (walk, place->frame.addr)
                                             : 0;
  other = own != 0 ? tacho_walk_find_jit_entry (walk, link - 1) : 0;
  if (kind == TACHO_CALLER_NONE ||
      (kind == TACHO_CALLER_RUNTIME && caller.is_sp_low && (other == 0 || other == own)) ||
      !tacho_survives_trial (walk, caller, 0))
    return FALSE;
  *regs = caller;
  return TRUE;
}

static TachoEnd
apply_scanned (const TachoWalk *walk, TachoRule rule, TachoRegs *regs)
{
  guint fp = walk->arch->fp;
  guint64 base = regs->values[rule.cfa_reg], sp, caller_fp = 0;
  gboolean has_caller_fp = (rule.flags & TACHO_RULE_FP_AT_FP) && tacho_regs_has (regs, fp) &&
                           tacho_walk_read (walk, regs->values[fp], &caller_fp);
  TachoEnd end;

  if (rule.flags & TACHO_RULE_RELOADS_SP)
    {
      if (!tacho_regs_has (regs, rule.cfa_reg) || regs->is_sp_low ||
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
  if (walk->arch->link != 0)
    return step_by_link (walk, place, regs);
  return (!regs->in_call && step_frameless (walk, place, 0, fp_caller, regs)) ||
         step_frameless (walk, place, 1, fp_caller, regs);
}

TachoEnd
tacho_step_without_tables (TachoWalk *walk, const TachoPlace *place, TachoRegs *regs)
{
  TachoAttempt attempt = tacho_attempt_by_rule (walk, &place->rule, regs);

  if (attempt.kind != TACHO_CALLER_NONE || tacho_end_is_past_copy (attempt.end))
    return tacho_attempt_take (&attempt, regs);
  if (attempt.end == TACHO_STEPPED && tacho_walk_is_cleared (walk, &attempt.regs))
    {
      *regs = attempt.regs;
      return TACHO_STEPPED;
    }
  attempt = tacho_attempt_by_fp (walk, regs);
  if (tacho_step_from_top (walk, place, attempt.kind, regs))
    return TACHO_STEPPED;
  if (!(place->rule.flags & TACHO_RULE_USES_FP) &&
      (attempt.kind == TACHO_CALLER_NATIVE ? tacho_has_rival (walk, regs, FALSE)
                                           : find_linked_rival (walk, regs) != 0))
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
      (walk->arch->link != 0 && place.rule.kind >= TACHO_RULE_RUNTIME) ||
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
