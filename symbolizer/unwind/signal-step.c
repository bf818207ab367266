/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/unwind/signal-step.h"

#define MAX_HANDLER_FRAME_SIZE 4096 /* less than a signal's, so that the next one is not taken */

static gboolean
is_signal_frame (const TachoWalk *walk, guint64 sp)
{
  guint64 mark;

  return walk->arch->signal_mark_offset != 0 &&
         tacho_walk_read (walk, sp + walk->arch->signal_mark_offset, &mark) &&
         mark == walk->arch->signal_mark;
}

/* A handler that was left by its frame pointer may have more of its frame above that. */
TachoEnd
tacho_signal_step (const TachoWalk *walk, const TachoRule *rule, TachoRegs *regs)
{
  const TachoArch *arch = walk->arch;
  guint64 sp = regs->values[arch->sp];
  TachoRegs interrupted = { .valid = TACHO_REG_BIT (arch->n_regs) - 1 };

  for (; regs->is_sp_low && !is_signal_frame (walk, sp); sp += arch->call_alignment)
    if (sp - regs->values[arch->sp] > MAX_HANDLER_FRAME_SIZE)
      return TACHO_END_BAD_FRAME;
  for (guint reg = 0; reg < arch->n_regs; reg++)
    {
      guint64 slot = sp + (guint64) rule->cfa_offset + arch->signal_slots[reg] * arch->word_size;

      if (!tacho_walk_read (walk, slot, &interrupted.values[reg]))
        return tacho_walk_explain (walk, regs, slot);
    }
  *regs = interrupted;
  return TACHO_STEPPED;
}

static gboolean
follows_call_by_pointer (TachoWalk *walk, guint64 runtime_addr)
{
  TachoPlace place;
  guint64 target;

  return tacho_walk_locate (walk, runtime_addr, TRUE, &place) &&
         place.frame.kind == TACHO_FRAME_ELF && tacho_walk_follows_call (walk, &place, &target) &&
         target == 0;
}

/* During the system call that returns from a handler, the instruction pointer is past the end of
 * that code. In the vdso of arm64, __kernel_getrandom starts there, which is called by a pointer.
 * The kernel restores the other registers first. Moves the leaf at @place back if it is that call.
 */
void
tacho_signal_correct_leaf (TachoWalk *walk, TachoPlace *place, TachoRegs *regs)
{
  const TachoArch *arch = walk->arch;
  guint64 before = regs->values[arch->ip] - sizeof (guint32);
  TachoPlace earlier;

  if (arch->link == 0 || place->frame.kind != TACHO_FRAME_ELF ||
      place->rule.kind == TACHO_RULE_CFI || !tacho_walk_locate (walk, before, FALSE, &earlier) ||
      earlier.rule.kind != TACHO_RULE_SIGNAL || place->rule.kind == TACHO_RULE_SIGNAL)
    return;
  if (!is_signal_frame (walk, regs->values[arch->sp]) &&
      follows_call_by_pointer (walk, tacho_walk_strip (walk, regs->values[arch->link])))
    return;
  regs->values[arch->ip] = before;
  regs->is_sp_low = !is_signal_frame (walk, regs->values[arch->sp]); /* so that it is checked */
  *place = earlier;
  walk->frames[0] = earlier.frame;
}
