/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/unwind/unwinder.h"

#include "base/pages.h"
#include "symbolizer/unwind/cfi-step.h"
#include "symbolizer/unwind/generated-step.h"
#include "symbolizer/unwind/libunwind-step.h"
#include "symbolizer/unwind/no-tables.h"
#include "symbolizer/unwind/precise.h"
#include "symbolizer/unwind/runtime.h"
#include "symbolizer/unwind/signal-step.h"

#define MIN_GAP_SIZE (64 * 1024)
#define MAX_SAVED_SIZE 256 /* of the registers at the top of a frame */
#define MIN_CODE_ADDR 4096
#define KERNEL_CHAIN_LIMIT 127 /* the default of kernel.perf_event_max_stack */
#define FEW_REGS 17
#define MAX_STARTUP_FRAMES 2 /* in the C library, between the entry and the program's code */

struct TachoUnwinder
{
  TachoUnwindMode mode;
  TachoRuleCache *rules;
  TachoLibunwind *libunwind;
  TachoFrame *frames;
  TachoFrameState *states;
  TachoFunctions *functions;
  TachoStackGap gap;
  TachoInterpreterNews news[TACHO_N_LANGUAGES];
};

TachoUnwinder *
tacho_unwinder_new (TachoUnwindMode mode, TachoFunctions *functions)
{
  TachoUnwinder *self = g_new0 (TachoUnwinder, 1);

  self->mode = mode;
  self->rules = tacho_rule_cache_new ();
  self->libunwind = tacho_libunwind_new ();
  self->frames = g_new (TachoFrame, TACHO_MAX_USER_FRAMES);
  self->states = g_new (TachoFrameState, TACHO_MAX_USER_FRAMES);
  self->functions = functions;
  return self;
}

void
tacho_unwinder_free (TachoUnwinder *self)
{
  tacho_rule_cache_free (self->rules);
  tacho_libunwind_free (self->libunwind);
  g_free (self->frames);
  g_free (self->states);
  g_free (self);
}

/* libunwind is built for one kind of process. */
static gboolean
find_entry_for_libunwind (const TachoWalk *walk, const TachoPlace *place, const TachoRegs *regs,
                          TachoFde *fde)
{
  if (place->frame.kind != TACHO_FRAME_ELF || regs->is_sp_low ||
      walk->arch->abi != tacho_processor_get_own ()->abi_64_bit)
    return FALSE;
  tacho_module_blame (place->region->module);
  return tacho_elf_file_find_eh_frame (place->region->module->file, place->elf_addr, fde);
}

/* Nothing promises that the callees left alone the register that this frame is based on. */
static TachoEnd
step_by_scratch_reg (TachoWalk *walk, const TachoRule *rule, TachoRegs *regs)
{
  TachoEnd end = tacho_walk_apply (walk, rule, regs);

  if (end != TACHO_STEPPED || !tacho_is_return_address (walk, regs->values[walk->arch->ip]))
    return end == TACHO_STEPPED || end == TACHO_END_OTHER_STACK ? TACHO_END_BAD_FRAME : end;
  return TACHO_STEPPED;
}

/* Code that leaves by a jump to a register may have taken its return address into that. The word
 * is then below the one where a tail call would have its return address. */
static gboolean
step_by_popped_address (TachoWalk *walk, TachoRule rule, TachoRegs *regs)
{
  const TachoArch *arch = walk->arch;
  guint64 target = regs->values[rule.reload_offset], top;
  TachoRegs caller = *regs;
  TachoPlace place;

  if (regs->in_call || !tacho_regs_has (regs, (guint) rule.reload_offset) ||
      !tacho_is_return_address (walk, target))
    return FALSE;
  rule.cfa_offset -= (gint32) arch->word_size;
  for (guint i = 0; i < arch->n_saved_regs; i++)
    if (rule.saved[i] != TACHO_SAVED_SAME && rule.saved[i] != TACHO_SAVED_LOST)
      rule.saved[i]++;

  /* Once the frame is gone, the word need not be in the copy. Then the jump must lead out of this
   * code, which has no tables, and there must be no other return address. */
  if (rule.cfa_reg == arch->sp && rule.cfa_offset == 0)
    {
      if (!tacho_walk_locate (walk, target, TRUE, &place) || place.rule.kind != TACHO_RULE_CFI ||
          !tacho_walk_read (walk, regs->values[arch->sp], &top) ||
          tacho_is_return_address (walk, top))
        return FALSE;
      caller.values[arch->ip] = target;
      caller.in_call = TRUE;
    }
  else if (tacho_walk_apply (walk, &rule, &caller) != TACHO_STEPPED ||
           caller.values[arch->ip] != target)
    return FALSE;
  *regs = caller;
  return TRUE;
}

static TachoEnd
step_by_runtime (TachoWalk *walk, const TachoPlace *place, TachoRegs *regs)
{
  const TachoFileRuntime *held = place->region->module->runtimes;

  while (held->ops->step == NULL)
    held++;
  return held->ops->step (held->runtime, walk, place, regs);
}

static TachoEnd
step_out_of_generated (TachoWalk *walk, const TachoPlace *place, TachoRegs *regs)
{
  const TachoSpace *space = walk->space;
  TachoEnd end = tacho_generated_step (walk, place, regs);

  for (guint i = 0; i < space->n_runtimes && end != TACHO_STEPPED && end != TACHO_END_ENTRY; i++)
    if (space->runtimes[i].ops->step_generated != NULL &&
        space->runtimes[i].ops->step_generated (&space->runtimes[i], walk, regs))
      return TACHO_STEPPED;
  return end;
}

static TachoEnd
step_if_proved (TachoWalk *walk, gboolean is_last_resort, TachoRegs *regs)
{
  const TachoSpace *space = walk->space;
  TachoEnd end = TACHO_END_NO_RULE;

  for (guint i = 0; i < space->n_runtimes && end == TACHO_END_NO_RULE; i++)
    if (space->runtimes[i].ops->step_proved != NULL)
      end = space->runtimes[i].ops->step_proved (&space->runtimes[i], walk, is_last_resort, regs);
  return end;
}

static TachoEnd
step_without_rule (TachoWalk *walk, const TachoPlace *place, TachoRegs *regs)
{
  TachoEnd end = step_if_proved (walk, FALSE, regs);

  if (end != TACHO_END_NO_RULE)
    return end;
  if ((place->rule.flags & TACHO_RULE_JUMPS_BY_REG) &&
      step_by_popped_address (walk, place->rule, regs))
    return TACHO_STEPPED;
  end = place->frame.kind == TACHO_FRAME_ELF ? tacho_step_without_tables (walk, place, regs)
                                             : step_out_of_generated (walk, place, regs);
  return end == TACHO_END_NO_RULE ? step_if_proved (walk, TRUE, regs) : end;
}

static TachoEnd
step (TachoUnwinder *self, TachoWalk *walk, const TachoPlace *place, TachoRegs *regs)
{
  TachoFde fde;
  TachoEnd end;

  if (tacho_walk_is_generators (walk, &place->frame))
    {
      walk->n_frames--;
      return walk->space->generator_ops->step_own (walk->space->generator, walk, regs);
    }
  if (place->frame.kind == TACHO_FRAME_OFFSET && walk->space->memory == NULL)
    return TACHO_END_NO_FILE;
  if (place->frame.kind == TACHO_FRAME_ELF &&
      ((place->rule.flags & TACHO_RULE_IS_32_BIT) != 0) != (walk->arch->word_size == 4))
    return TACHO_END_BAD_FRAME;
  if (self->mode == TACHO_UNWIND_LIBUNWIND && find_entry_for_libunwind (walk, place, regs, &fde))
    return tacho_libunwind_step (self->libunwind, walk, place, &fde, regs);

  switch (place->rule.kind)
    {
    case TACHO_RULE_CFI:
      if (G_UNLIKELY (place->rule.cfa_reg != walk->arch->sp) && regs->in_call &&
          (walk->arch->saved_mask & TACHO_REG_BIT (place->rule.cfa_reg)) == 0)
        return step_by_scratch_reg (walk, &place->rule, regs);
      return tacho_walk_apply (walk, &place->rule, regs);
    case TACHO_RULE_COMPLEX:
      end = tacho_cfi_step (walk, place, regs);
      if (end == TACHO_END_NO_RULE && find_entry_for_libunwind (walk, place, regs, &fde))
        return tacho_libunwind_step (self->libunwind, walk, place, &fde, regs);
      return end;
    case TACHO_RULE_SIGNAL:
      return tacho_signal_step (walk, &place->rule, regs);
    case TACHO_RULE_RUNTIME:
    case TACHO_RULE_RUNTIME_SWITCH:
      return step_by_runtime (walk, place, regs);
    default:
      return step_without_rule (walk, place, regs);
    }
}

/* Adds the frame at @runtime_addr, or says why the walk ends before it. */
static TachoEnd
add_frame (TachoWalk *walk, guint64 runtime_addr, gboolean in_call, TachoPlace *place)
{
  if (tacho_walk_locate (walk, runtime_addr, in_call, place))
    {
      /* A chain that came without a stack is another tool's result, and is kept as it is. */
      if ((place->rule.flags & (TACHO_RULE_IS_NO_CALL | TACHO_RULE_IS_PLANTED)) ==
              TACHO_RULE_IS_NO_CALL &&
          place->rule.kind != TACHO_RULE_ENTRY && walk->user->n_copies > 0)
        return TACHO_END_BAD_FRAME;
      return tacho_walk_push (walk, place) ? TACHO_STEPPED : TACHO_END_TOO_DEEP;
    }
  if (walk->n_frames > 0)
    return runtime_addr < MIN_CODE_ADDR ? TACHO_END_BAD_FRAME : TACHO_END_UNMAPPED;
  walk->frames[walk->n_frames++] = (TachoFrame){ runtime_addr, { 0 }, TACHO_FRAME_UNMAPPED };
  return TACHO_END_UNMAPPED;
}

/* Takes note of the huge frame in @regs, which ends at @cfa. The copy may end inside it. On arm64,
 * gcc saves the return address at the bottom of such a frame, which leaves no witness at its top.
 */
static void
note_gap (TachoWalk *walk, const TachoRule *rule, const TachoRegs *regs, guint64 cfa)
{
  guint64 sp = regs->values[walk->arch->sp];
  TachoStackGap gap = { .below_runtime_addr =
                            walk->arch->link != 0 ? regs->ip_slot : sp - sizeof (guint64),
                        .above_runtime_addr = cfa - rule->return_gap - sizeof (guint64) };

  if (rule->return_gap < MAX_SAVED_SIZE &&
      cfa - sp > walk->gap.above_runtime_addr - walk->gap.below_runtime_addr &&
      walk->user->n_copies == 1 && walk->arch->word_size == sizeof (guint64) &&
      walk->n_frames > 1 && tacho_walk_read (walk, gap.below_runtime_addr, &gap.below))
    {
      tacho_walk_read (walk, gap.above_runtime_addr, &gap.above);
      gap.below = tacho_walk_strip (walk, gap.below);
      walk->gap = gap;
    }
}

/* The BPF sampler gives zeroes for a page that is swapped out. */
static gboolean
was_resident (const TachoWalk *walk, guint64 runtime_addr)
{
  guint64 page = runtime_addr - runtime_addr % TACHO_MIN_PAGE_SIZE, word = 0;

  for (guint64 at = page; word == 0 && at - page < TACHO_MIN_PAGE_SIZE; at += walk->arch->word_size)
    tacho_walk_read (walk, at, &word);
  return word != 0;
}

/* Goes from the frame in @callee, which is at @place, to its caller in @regs, and adds that. */
static TachoEnd
add_caller (TachoUnwinder *self, TachoWalk *walk, TachoPlace *place, const TachoRegs *callee,
            TachoRegs *regs)
{
  const TachoArch *arch = walk->arch;
  const TachoRule *rule = &place->rule;
  guint64 sp = callee->values[arch->sp];
  TachoEnd end = step (self, walk, place, regs);

  if (rule->kind == TACHO_RULE_CFI && end == TACHO_STEPPED &&
      regs->values[arch->sp] - sp >= MIN_GAP_SIZE)
    note_gap (walk, rule, callee, regs->values[arch->sp]);
  else if (rule->kind == TACHO_RULE_CFI && end == TACHO_END_COPY_LIMIT &&
           rule->cfa_reg == arch->sp && rule->cfa_offset >= MIN_GAP_SIZE)
    note_gap (walk, rule, callee, sp + (guint64) rule->cfa_offset);
  if (end != TACHO_STEPPED)
    return end;
  if (regs->values[arch->sp] == sp && regs->values[arch->ip] == callee->values[arch->ip])
    return TACHO_END_BAD_FRAME;

  /* The function of a fibre of Ruby's never returns, and gets 0 for its return address. */
  if (regs->values[arch->ip] == 0 &&
      ((rule->flags & TACHO_RULE_NEVER_RETURNS) || tacho_walk_is_cleared (walk, regs)) &&
      was_resident (walk, regs->values[arch->sp] - arch->word_size))
    return TACHO_END_ENTRY;

  /* Such tables may expect registers that generated code has used up, as SBCL's do. */
  if (rule->kind == TACHO_RULE_COMPLEX && walk->n_frames > 1 &&
      walk->frames[walk->n_frames - 2].kind != TACHO_FRAME_ELF &&
      !tacho_can_be_caller (walk, place, regs))
    return TACHO_END_BAD_FRAME;
  return add_frame (walk, regs->values[arch->ip], regs->in_call, place);
}

/* For the frame that was added last. */
static inline void
note_state (TachoWalk *walk, const TachoPlace *place, const TachoRegs *regs)
{
  const TachoArch *arch = walk->arch;

  if (walk->states != NULL)
    walk->states[walk->n_frames - 1] = (TachoFrameState){
      regs->values[arch->ip] - regs->in_call,
      regs->values[arch->sp],
      tacho_regs_has (regs, arch->fp) ? regs->values[arch->fp] : 0,
      tacho_regs_has (regs, arch->interpreter_ip) ? regs->values[arch->interpreter_ip] : 0,
      place->rule.kind == TACHO_RULE_CFI || place->rule.kind == TACHO_RULE_COMPLEX,
    };
}

/* This runs for each frame, so x86 is spared the registers that it lacks. */
static inline void
copy_regs (const TachoArch *arch, TachoRegs *to, const TachoRegs *from)
{
  if (arch->n_regs <= FEW_REGS)
    memcpy (to, from, offsetof (TachoRegs, values[FEW_REGS]));
  else
    *to = *from;
}

/* Past the copy, the kernel's chain goes on for as long as each frame is seen to keep a record. On
 * arm64 nearly all do. The frame at @place is the last that was added. */
static TachoEnd
follow_records (TachoWalk *walk, TachoPlace *place, const TachoRegs *regs, TachoEnd otherwise)
{
  guint index = tacho_regs_has (regs, walk->arch->fp)
                    ? tacho_walk_find_in_chain (walk, regs->values[walk->arch->fp])
                    : 0;

  for (; index > 0 && index < walk->user->n_chain && place->rule.kind == TACHO_RULE_CFI &&
         (place->rule.flags & TACHO_RULE_HAS_RECORD);
       index++)
    {
      if (add_frame (walk, walk->user->chain[index], TRUE, place) != TACHO_STEPPED)
        break;
      if (tacho_walk_is_entry (walk, place, NULL))
        return TACHO_END_ENTRY;
    }
  return otherwise;
}

/* Goes on from the frame at @place, which was added, for at most @max_frames more. */
static TachoEnd
walk_on (TachoUnwinder *self, TachoWalk *walk, TachoPlace *place, TachoRegs *regs, guint max_frames)
{
  for (guint i = 0; !tacho_walk_is_entry (walk, place, regs); i++)
    {
      TachoRegs callee;
      TachoEnd end;

      copy_regs (walk->arch, &callee, regs);
      note_state (walk, place, regs);
      end = i < max_frames ? add_caller (self, walk, place, &callee, regs) : TACHO_END_TOO_DEEP;
      if (end == TACHO_STEPPED)
        continue;
      copy_regs (walk->arch, regs, &callee);
      if ((end == TACHO_END_NO_RULE || end == TACHO_END_BAD_FRAME || end == TACHO_END_UNMAPPED) &&
          tacho_step_by_code_alone (walk, regs))
        end = add_frame (walk, regs->values[walk->arch->ip], TRUE, place);
      if (end != TACHO_STEPPED)
        return tacho_end_is_past_copy (end) ? follow_records (walk, place, regs, end) : end;
    }
  note_state (walk, place, regs);
  return TACHO_END_ENTRY;
}

/* The same from the leaf of a precise event, whose first step must be proved. */
static TachoEnd
walk_from_precise (TachoUnwinder *self, TachoWalk *walk, TachoPlace *place, TachoRegs *regs)
{
  TachoPlace leaf = *place;
  TachoEnd end;

  if (tacho_walk_is_entry (walk, place, regs))
    return TACHO_END_ENTRY;
  if (!tacho_precise_catch_up (walk, place, regs))
    end = tacho_precise_add_returned_to (walk, place, regs);
  else if ((end = step (self, walk, place, regs)) == TACHO_STEPPED)
    end = tacho_can_be_caller (walk, &leaf, regs)
              ? add_frame (walk, regs->values[walk->arch->ip], regs->in_call, place)
              : TACHO_END_SKID;
  if (end == TACHO_STEPPED)
    end = walk_on (self, walk, place, regs, TACHO_MAX_USER_FRAMES);

  /* A caller that leads nowhere was left over from an earlier call. */
  if (walk->n_frames > 2 ||
      (end != TACHO_END_BAD_FRAME && end != TACHO_END_OTHER_STACK && end != TACHO_END_UNMAPPED))
    return end;
  walk->n_frames = 1;
  return TACHO_END_SKID;
}

/* Adds the kernel's chain from @index on. Returns TACHO_STEPPED if it ends for no known reason. */
static TachoEnd
add_chain (TachoWalk *walk, guint index)
{
  for (; index < walk->user->n_chain; index++)
    {
      TachoPlace place;
      TachoEnd end = add_frame (walk, walk->user->chain[index], index > 0, &place);

      if (end != TACHO_STEPPED)
        return end;
      if (tacho_walk_is_entry (walk, &place, NULL))
        return TACHO_END_ENTRY;
    }
  return walk->user->n_chain == KERNEL_CHAIN_LIMIT ? TACHO_END_TOO_DEEP : TACHO_STEPPED;
}

/* Tables serve only where frame pointers never do: for a leaf or a signal frame, which need have
 * none, and for the C library's start-up code. */
static TachoEnd
walk_by_fp (TachoUnwinder *self, TachoWalk *walk, TachoPlace *place, TachoRegs *regs)
{
  const TachoArch *arch = walk->arch;
  guint n_fp_steps = 0, n_frames, index;
  TachoEnd end = TACHO_STEPPED;

  while (end == TACHO_STEPPED)
    {
      TachoRegs caller = *regs;

      note_state (walk, place, regs);
      if (tacho_walk_is_entry (walk, place, regs))
        return TACHO_END_ENTRY;
      if (!regs->in_call || place->rule.kind == TACHO_RULE_SIGNAL)
        end = step (self, walk, place, &caller);
      else if ((end = tacho_walk_follow_fp (walk, &caller)) == TACHO_STEPPED)
        {
          if (!tacho_is_return_address (walk, caller.values[arch->ip]))
            break;
          n_fp_steps++;
        }
      if (end != TACHO_STEPPED)
        break;
      *regs = caller;
      end = add_frame (walk, regs->values[arch->ip], regs->in_call, place);
      if (end != TACHO_STEPPED)
        return end;
    }

  if (end == TACHO_END_ENTRY)
    return end;
  if (end == TACHO_END_COPY_LIMIT || end == TACHO_END_UNREADABLE)
    {
      index = tacho_walk_find_in_chain (walk, regs->values[arch->fp]);
      return index > 0 && add_chain (walk, index) == TACHO_END_ENTRY ? TACHO_END_ENTRY : end;
    }
  n_frames = walk->n_frames;
  if (n_fp_steps > 0 && walk_on (self, walk, place, regs, MAX_STARTUP_FRAMES) == TACHO_END_ENTRY)
    return TACHO_END_ENTRY;
  walk->n_frames = n_frames;
  return TACHO_END_NO_RULE;
}

/* The kernel's chain would be a guess, since 32-bit Arm has several kinds of frame. The address of
 * a Thumb function is odd, so this points into the instruction. */
static TachoEnd
add_leaf_alone (TachoWalk *walk)
{
  TachoPlace place;
  TachoEnd end = add_frame (walk, walk->user->regs[tacho_processor_arm64.ip] | 1, FALSE, &place);

  return end == TACHO_STEPPED ? TACHO_END_NO_RULE : end;
}

static TachoEnd
walk_stack (TachoUnwinder *self, TachoWalk *walk)
{
  const TachoArch *arch = walk->arch;
  const TachoUserState *user = walk->user;
  TachoRegs regs = { 0 };
  TachoPlace place;
  TachoEnd end;

  for (guint reg = 0; arch != NULL && reg < arch->n_regs; reg++)
    if (user->regs_mask & G_GUINT64_CONSTANT (1) << arch->perf_regs[reg])
      {
        guint64 value = user->regs[arch->perf_regs[reg]];

        tacho_regs_set (&regs, reg, arch->word_size == 4 ? (guint32) value : value);
      }

  if (user->abi == TACHO_ABI_ARM_32 && user->n_copies > 0)
    return add_leaf_alone (walk);
  if (arch == NULL || !tacho_regs_has (&regs, arch->ip) || !tacho_regs_has (&regs, arch->sp) ||
      (user->n_copies == 0 && user->n_chain > 1))
    {
      if (user->n_chain == 0 && !user->chain_is_cut)
        return TACHO_END_NO_REGISTERS;
      end = add_chain (walk, 0);
      if (end != TACHO_STEPPED)
        return end;
      return user->chain_is_cut ? TACHO_END_IMPORTED : TACHO_END_UNSTATED;
    }

  walk->asks_generator = walk->space->generator != NULL &&
                         walk->space->generator_ops->owns != NULL && self->mode != TACHO_UNWIND_FP;
  end = add_frame (walk, regs.values[arch->ip], FALSE, &place);
  if (end != TACHO_STEPPED)
    return end;
  tacho_signal_correct_leaf (walk, &place, &regs);
  if (self->mode == TACHO_UNWIND_FP)
    return walk_by_fp (self, walk, &place, &regs);
  if (user->is_past_ip && arch->call_size != 0 && place.frame.kind == TACHO_FRAME_ELF)
    return walk_from_precise (self, walk, &place, &regs);
  return walk_on (self, walk, &place, &regs, TACHO_MAX_USER_FRAMES);
}

TachoEnd
tacho_unwinder_walk (TachoUnwinder *self, TachoSpace *space, gint64 time_ns,
                     const TachoUserState *user, const TachoFrame **frames, guint *n_frames)
{
  TachoWalk walk = { .arch = tacho_arch_for_abi (user->abi),
                     .user = user,
                     .space = space,
                     .rules = self->rules,
                     .time_ns = time_ns,
                     .frames = self->frames,
                     .functions = self->functions,
                     .news = self->news };
  TachoEnd end;

  for (guint i = 0; i < TACHO_N_LANGUAGES; i++)
    self->news[i].file = 0;
  tacho_space_find_runtimes (space, time_ns);
  if (user->abi != TACHO_ABI_ARM_32 && user->reads_languages && space->n_runtimes > 0)
    {
      walk.states = self->states;
      walk.states[0] = (TachoFrameState){ 0 };
    }
  end = walk_stack (self, &walk);

  /* Only one interpreter's frames come with a sample, and they move the native ones. */
  for (guint i = 0; walk.states != NULL && i < space->n_runtimes; i++)
    if (space->runtimes[i].ops->add_frames != NULL)
      end = space->runtimes[i].ops->add_frames (&space->runtimes[i], &walk, end);
  self->gap = walk.gap;
  *frames = walk.frames;
  *n_frames = walk.n_frames;
  return end;
}

TachoStackGap
tacho_unwinder_get_gap (const TachoUnwinder *self)
{
  return self->gap;
}

const TachoInterpreterNews *
tacho_unwinder_get_news (const TachoUnwinder *self)
{
  return self->news;
}
