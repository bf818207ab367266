/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Steps out of V8's frames on x86-64 where the sample proves them, without following any code. */
#include "symbolizer/runtimes/v8/code.h"
#include "symbolizer/runtimes/v8/sample.h"
#include "symbolizer/unwind/callers.h"

#define MAX_PROLOGUE_SIZE 32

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

/* Whether the frame pointer's frame is that of this generated code. Following the code would be
 * slower, and may take a return address that an earlier call has left in that frame. */
static gboolean
is_in_body (const TachoV8Sample *self, const TachoRegs *regs)
{
  TachoWalk *walk = self->walk;
  guint64 sp = regs->values[walk->arch->sp], fp = regs->values[walk->arch->fp], below;
  guint64 runtime_addr = regs->values[walk->arch->ip] - regs->in_call;
  const TachoV8Frame *taken = tacho_v8_sample_find (self, fp, runtime_addr);
  const TachoV8Code *code;

  if (taken == NULL || taken->script_key == 0 || fp + TACHO_V8_FRAME_FUNCTION < sp)
    return FALSE;
  if (taken->pc != (guint32) runtime_addr)
    return regs->in_call && taken->script_key != TACHO_V8_WASM;

  /* A function that calls itself has its caller's frame at its start, and after it has popped that.
   */
  tacho_modules_blame_none (walk->space->modules);
  code =
      self->v8 != NULL ? tacho_v8_find_code (self->v8, runtime_addr, taken, walk->time_ns) : NULL;
  return code != NULL && code->function != NULL && code->function->script != NULL &&
         runtime_addr - code->start >= MAX_PROLOGUE_SIZE &&
         (regs->in_call || (tacho_walk_read (walk, sp - sizeof sp, &below) && below != fp));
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
tacho_v8_step_x86 (const TachoSpaceRuntime *loaded, TachoWalk *walk, gboolean is_last_resort,
                   TachoRegs *regs)
{
  const TachoFrame *frame = &walk->frames[walk->n_frames - 1];
  TachoRegs caller = *regs;
  TachoV8Sample self;

  if (!tacho_v8_sample_open (&self, loaded, walk) || self.n_taken == 0 ||
      (frame->kind != TACHO_FRAME_JIT && frame->file != self.file))
    return FALSE;
  if (!is_last_resort && frame->kind == TACHO_FRAME_JIT && step_out_of_prologue (&self, regs))
    return TRUE;
  if (tacho_walk_follow_fp (walk, &caller) != TACHO_STEPPED)
    return FALSE;
  if (is_last_resort ? !has_frame (&self, regs) || !was_saved (&self, &caller)
                     : !(walk->n_frames > 1 && was_saved (&self, regs)) &&
                           !(frame->kind == TACHO_FRAME_JIT && is_in_body (&self, regs)))
    return FALSE;
  caller.in_call = tacho_is_return_address (walk, caller.values[walk->arch->ip]);
  if (!caller.in_call && !was_saved (&self, &caller))
    return FALSE;
  *regs = caller;
  return TRUE;
}
