/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/runtimes/v8/sample.h"

G_STATIC_ASSERT (sizeof (TachoV8Frame) == sizeof (TachoLanguageFrame));

gboolean
tacho_v8_sample_open (TachoV8Sample *self, const TachoSpaceRuntime *loaded, TachoWalk *walk)
{
  const TachoInterpreter *interpreter = loaded->runtime;
  TachoLanguageStack stack;

  *self =
      (TachoV8Sample){ walk->space->generator_ops == loaded->ops ? walk->space->generator : NULL,
                       walk, .file = interpreter->module->id };
  if (!tacho_interpreter_open_stack (loaded, walk, &stack))
    return FALSE;
  self->taken = (gconstpointer) stack.frames;
  if (stack.head->language == TACHO_LANGUAGE_V8 && stack.head->n_frames >= TACHO_V8_N_GUESSES)
    self->n_taken = stack.head->n_frames;
  if (self->v8 != NULL && self->n_taken > 0)
    self->v8->thread = stack.head->thread;
  self->has_all = stack.head->end == TACHO_LANGUAGE_WHOLE;
  return TRUE;
}

/* They are in the order of the stack, and are asked for in it. */
const TachoV8Frame *
tacho_v8_sample_find (const TachoV8Sample *self, guint64 fp, guint64 runtime_addr)
{
  const TachoV8Frame *found = NULL;

  for (guint n = 0, i = self->walk->next_language_frame; n < self->n_taken; n++, i++)
    {
      if (i >= self->n_taken)
        i = 0;
      if (self->taken[i].fp != fp || self->taken[i].object == 0)
        continue;
      found = &self->taken[i];
      if (found->pc == (guint32) runtime_addr)
        {
          self->walk->next_language_frame = i;
          break;
        }
    }
  return found;
}
