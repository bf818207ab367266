/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Puts the functions of JavaScript and WebAssembly in the place of the native frames that run them.
 */
#include "symbolizer/runtimes/v8/code.h"
#include "symbolizer/runtimes/v8/sample.h"

#define FRAME_N_ARGUMENTS (-24)
#define FRAME_BYTECODE (-32) /* from the frame pointer, in a frame of the interpreter */
#define FRAME_BYTECODE_OFFSET (-40)

typedef struct
{
  TachoV8Sample sample;
  TachoWalk *walk;
  GArray *frames; /* the result */
} Weave;

static void
add_frame (Weave *self, TachoFrame frame)
{
  if (self->frames->len <= TACHO_MAX_USER_FRAMES)
    g_array_append_val (self->frames, frame);
}

static void
add_function (Weave *self, TachoV8Function *function, guint32 line)
{
  TachoFunctions *functions = self->walk->functions;

  if (function->number == 0 || function->functions_serial != tacho_functions_get_serial (functions))
    {
      function->number = tacho_functions_add (functions, &function->function);
      function->functions_serial = tacho_functions_get_serial (functions);
    }
  add_frame (self, (TachoFrame){ line, { function->number }, TACHO_FRAME_LANGUAGE });
}

static void
add_nameless (Weave *self, const char *name, TachoCode code)
{
  add_function (self, &(TachoV8Function){ .function = { name, "", .code = code } }, 0);
}

static void
add_inlined (Weave *self, const TachoV8Code *code, guint64 runtime_addr)
{
  TachoV8Position *position =
      tacho_v8_positions_find (code->positions, (guint32) (runtime_addr - code->start));

  while (position != NULL && position->inlining - 1 < code->n_inlinings &&
         self->frames->len <= TACHO_MAX_USER_FRAMES)
    {
      TachoV8Inlining *inlining = &code->inlinings[position->inlining - 1];

      if (inlining->function != NULL)
        add_function (self, inlining->function,
                      tacho_v8_function_get_line (inlining->function, position));
      position = &inlining->call;
    }
  add_function (self, code->function,
                code->positions == NULL || code->positions->len == 0 || code->lacks_own_lines ||
                        (position != NULL && position->inlining != 0)
                    ? 0
                    : tacho_v8_function_get_line (code->function, position));
}

/* 0 unless the native frame @i has that word in its own frame. */
static guint64
read_slot (const Weave *self, guint i, int offset)
{
  const TachoFrameState *state = &self->walk->states[i];
  guint64 slot = state->fp + (guint64) offset, word = 0;

  if (state->fp != 0 && slot >= state->sp &&
      (i + 1 == self->walk->n_frames || state[1].sp == state->fp + 2 * sizeof word))
    tacho_walk_read (self->walk, slot, &word);
  return word;
}

/* The interpreter stores its offset before a call. A bytecode's own routine has it in a register.
 */
static guint32
find_interpreted_line (const Weave *self, guint i, TachoV8Function *function)
{
  const TachoArch *arch = self->walk->arch;
  const guint64 *regs = self->walk->user->regs;
  guint64 stored = read_slot (self, i, FRAME_BYTECODE_OFFSET);
  guint64 offset = tacho_v8_get_integer (stored),
          first = self->sample.v8->build->bytecode_data - 1U;

  if (stored == 0 || (guint32) stored != 0)
    return 0;
  if (i == 0 || (i == 1 && self->walk->frames[0].kind == TACHO_FRAME_ELF))
    {
      if (regs[arch->perf_regs[arch->bytecode]] != read_slot (self, i, FRAME_BYTECODE))
        return 0;
      offset = regs[arch->perf_regs[arch->bytecode_offset]];
    }
  return tacho_v8_find_bytecode_line (self->sample.v8, function, offset - first,
                                      self->walk->time_ns);
}

static const TachoV8Code *
find_code (const Weave *self, guint i, const TachoV8Frame *taken)
{
  guint64 runtime_addr = self->walk->states[i].runtime_addr;

  if (self->sample.v8 == NULL || self->walk->frames[i].kind != TACHO_FRAME_JIT ||
      taken->pc != (guint32) runtime_addr)
    return NULL;
  return tacho_v8_find_code (self->sample.v8, runtime_addr, taken, self->walk->time_ns);
}

/* For code without a frame of its own, which the sampler could only guess at. It sets the leaf's
 * function aside before the frame is made, and can still see it after that is left. */
static gboolean
add_guessed (Weave *self, guint i)
{
  guint32 pc = (guint32) self->walk->states[i].runtime_addr;
  const TachoV8Frame *place = NULL;

  for (guint j = 0; j < TACHO_V8_N_GUESSES; j++)
    if (self->sample.taken[j].pc == pc)
      place = &self->sample.taken[j];
  for (guint j = 0; j < TACHO_V8_N_GUESSES && place != NULL; j++)
    {
      TachoV8Frame guess = self->sample.taken[j];
      const TachoV8Code *code;

      guess.pc = pc;
      guess.code_hash = place->code_hash;
      if ((code = find_code (self, i, &guess)) != NULL && code->function != NULL)
        {
          add_inlined (self, code, self->walk->states[i].runtime_addr);
          return TRUE;
        }
    }
  return FALSE;
}

static void
add_taken (Weave *self, guint i, const TachoV8Frame *taken)
{
  const TachoV8Code *code = find_code (self, i, taken);
  gboolean is_wasm = taken->script_key == TACHO_V8_WASM;
  TachoV8Function *function;

  if (code != NULL && code->function != NULL && (is_wasm || code->function->script != NULL))
    add_inlined (self, code, self->walk->states[i].runtime_addr);
  else if (is_wasm || self->sample.v8 == NULL ||
           (function = tacho_v8_find_function (self->sample.v8, taken)) == NULL)
    add_nameless (self, "", is_wasm ? TACHO_CODE_WEBASSEMBLY : TACHO_CODE_JAVASCRIPT);
  else
    add_function (self, function,
                  code != NULL || self->walk->frames[i].kind != TACHO_FRAME_JIT
                      ? find_interpreted_line (self, i, function)
                      : 0);
}

/* V8's built-in routines are in its file, and have no tables. */
static gboolean
is_generated (const Weave *self, guint i)
{
  const TachoFrame *frame = &self->walk->frames[i];

  return frame->kind == TACHO_FRAME_JIT ||
         (frame->kind == TACHO_FRAME_ELF && frame->file == self->sample.file &&
          !self->walk->states[i].has_tables);
}

/* A built-in routine may also keep a function that it is about to call. But only the interpreter's
 * frame goes on with a count and its bytecode, as far as the leaf has made it. */
static gboolean
has_function (const Weave *self, guint i)
{
  const TachoFrameState *state = &self->walk->states[i];

  return is_generated (self, i) &&
         tacho_v8_is_object (read_slot (self, i, TACHO_V8_FRAME_CONTEXT)) &&
         tacho_v8_is_object (read_slot (self, i, TACHO_V8_FRAME_FUNCTION)) &&
         (self->walk->frames[i].kind == TACHO_FRAME_JIT ||
          (read_slot (self, i, FRAME_N_ARGUMENTS) <= G_MAXINT32 &&
           (tacho_v8_is_object (read_slot (self, i, FRAME_BYTECODE)) ||
            (i == 0 && state->fp + FRAME_BYTECODE < state->sp))));
}

/* Returns FALSE if the native frame is to stay. A perf map has better names for stubs, and for code
 * that cannot be read. */
static gboolean
replace (Weave *self, guint i)
{
  const TachoFrameState *state = &self->walk->states[i];
  gboolean is_jit = self->walk->frames[i].kind == TACHO_FRAME_JIT;
  gboolean is_mapped = is_jit && self->walk->frames[i].jit_entry != 0;
  guint64 marker = is_jit ? read_slot (self, i, TACHO_V8_FRAME_CONTEXT) : 0;
  gboolean is_javascript = has_function (self, i), is_typed = tacho_v8_is_marker (marker);
  const TachoV8Frame *taken =
      is_javascript || is_typed
          ? tacho_v8_sample_find (&self->sample, state->fp, state->runtime_addr)
          : NULL;

  if (is_mapped && (self->sample.v8 == NULL || (taken == NULL && is_typed)))
    return FALSE;
  if (taken != NULL && taken->script_key != 0)
    add_taken (self, i, taken);
  else if (is_jit && add_guessed (self, i))
    return TRUE;
  else if (is_javascript && taken == NULL)
    add_nameless (self, "", TACHO_CODE_JAVASCRIPT);
  else if (is_typed)
    add_nameless (self, "stub", TACHO_CODE_JIT);
  else
    return FALSE;
  return TRUE;
}

static TachoEnd
weave (Weave *self, TachoEnd end)
{
  g_autoptr (GArray) frames = self->frames =
      g_array_sized_new (FALSE, FALSE, sizeof (TachoFrame), 2 * self->walk->n_frames);
  TachoWalk *walk = self->walk;

  for (guint i = 0; i < walk->n_frames; i++)
    {
      if (!self->sample.has_all && has_function (self, i) &&
          tacho_v8_sample_find (&self->sample, walk->states[i].fp, walk->states[i].runtime_addr) ==
              NULL)
        {
          end = TACHO_END_TOO_DEEP;
          break;
        }
      if (!replace (self, i))
        add_frame (self, walk->frames[i]);
    }
  walk->states = NULL;
  walk->n_frames = MIN (frames->len, TACHO_MAX_USER_FRAMES);
  if (walk->n_frames > 0)
    memcpy (walk->frames, frames->data, walk->n_frames * sizeof (TachoFrame));
  return frames->len > TACHO_MAX_USER_FRAMES ? TACHO_END_TOO_DEEP : end;
}

TachoEnd
tacho_v8_add_frames (TachoSpaceRuntime *loaded, TachoWalk *walk, TachoEnd end)
{
  const TachoInterpreter *interpreter = loaded->runtime;
  Weave self = { .walk = walk };
  gboolean is_known = tacho_v8_sample_open (&self.sample, loaded, walk), has_functions = FALSE,
           is_entered = FALSE;

  if (self.sample.n_taken > 0)
    {
      tacho_modules_blame_none (walk->space->modules);
      if (self.sample.v8 != NULL)
        tacho_v8_make_room (self.sample.v8);
      walk->next_language_frame = 0;
      return weave (&self, end);
    }
  for (guint i = 0; i < walk->n_frames && !has_functions; i++)
    {
      has_functions = has_function (&self, i);
      is_entered |= has_functions || (walk->frames[i].kind == TACHO_FRAME_ELF &&
                                      walk->frames[i].file == self.sample.file);
    }
  if (!is_known && (interpreter->build != NULL || is_entered))
    tacho_interpreter_announce (loaded, walk);
  return has_functions && interpreter->build != NULL && !tacho_end_is_truncated (end)
             ? TACHO_END_NO_LANGUAGE
             : end;
}
