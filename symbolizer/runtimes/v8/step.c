/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Steps out of V8's frames where the sample proves them, without following any code. */
#include "symbolizer/runtimes/v8/code.h"
#include "symbolizer/runtimes/v8/sample.h"
#include "symbolizer/unwind/callers.h"

/* Baseline code begins by calling a routine that makes its frame. Until then its own return address
 * is next to that routine's, where its frame would have a value. */
static gboolean
step_out_of_prologue (const TachoV8Sample *self, TachoRegs *regs)
{
  TachoWalk *walk = self->walk;
  const TachoArch *arch = walk->arch;
  const TachoFrameState *leaf = walk->states;
  TachoV8Frame guess = self->taken[TACHO_V8_GUESS_CALLED];
  const TachoV8Code *code;
  guint64 top, next;

  if (self->v8 == NULL || walk->n_frames != 2 || leaf == NULL || leaf->has_tables ||
      walk->frames[0].kind != TACHO_FRAME_ELF || !tacho_walk_read (walk, leaf->sp, &top) ||
      top != regs->values[arch->ip] || !tacho_walk_read (walk, leaf->sp + sizeof top, &next) ||
      !tacho_is_return_address (walk, next))
    return FALSE;
  guess.code_hash = self->taken[TACHO_V8_GUESS_CALLER].code_hash;
  tacho_modules_blame_none (walk->space->modules);
  code = tacho_v8_find_code (self->v8, top - 1, &guess, walk->time_ns);
  if (code == NULL || !code->is_baseline)
    return FALSE;
  regs->valid = 0;
  tacho_regs_set (regs, arch->ip, next);
  tacho_regs_set (regs, arch->sp, leaf->sp + 2 * sizeof top);
  tacho_regs_set (regs, arch->fp, leaf->fp);
  return TRUE;
}

/* Whether a callee has saved this frame pointer beside this address, so that the frame was made. */
static gboolean
was_saved (const TachoV8Sample *self, const TachoRegs *regs)
{
  const TachoArch *arch = self->walk->arch;
  guint64 runtime_addr = regs->values[arch->ip] - 1;
  const TachoV8Frame *taken = tacho_v8_sample_find (self, regs->values[arch->fp], runtime_addr);

  return taken != NULL && taken >= self->taken + TACHO_V8_N_GUESSES &&
         taken->pc == (guint32) runtime_addr;
}

static gboolean
has_frame (const TachoV8Sample *self, const TachoRegs *regs)
{
  guint64 fp = regs->values[self->walk->arch->fp], context;

  return regs->in_call && fp + TACHO_V8_FRAME_CONTEXT >= regs->values[self->walk->arch->sp] &&
         tacho_walk_read (self->walk, fp + TACHO_V8_FRAME_CONTEXT, &context) &&
         (tacho_v8_is_marker (context) || tacho_v8_sample_find (self, fp, 0) != NULL);
}

/* In the frames that it makes of a deoptimised one, V8 plants the start of a routine as the return
 * address. No general way accepts that. */
gboolean
tacho_v8_step (const TachoSpaceRuntime *loaded, TachoWalk *walk, gboolean is_last_resort,
               TachoRegs *regs)
{
  const TachoFrame *frame = &walk->frames[walk->n_frames - 1];
  TachoRegs caller = *regs;
  TachoV8Sample self;

  if (walk->n_frames == 1 || !tacho_v8_sample_open (&self, loaded, walk) || self.n_taken == 0 ||
      (frame->kind != TACHO_FRAME_JIT && frame->file != self.file))
    return FALSE;
  if (!is_last_resort && frame->kind == TACHO_FRAME_JIT && step_out_of_prologue (&self, regs))
    return TRUE;
  if (tacho_walk_follow_fp (walk, &caller) != TACHO_STEPPED ||
      !(is_last_resort ? has_frame (&self, regs) && was_saved (&self, &caller)
                       : was_saved (&self, regs)))
    return FALSE;
  caller.in_call = tacho_is_return_address (walk, caller.values[walk->arch->ip]);
  if (!caller.in_call && !was_saved (&self, &caller))
    return FALSE;
  *regs = caller;
  return TRUE;
}
