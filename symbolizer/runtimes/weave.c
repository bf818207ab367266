/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Puts an interpreter's frames between the native ones. Each native frame of its loop runs some of
 * them, here called a run, and they go just inside that frame. */
#include "symbolizer/runtimes/interpreter.h"

#define MAX_LOOP_FRAME_SIZE (16 * 1024)

typedef struct
{
  guint first; /* of its frames in the language stack */
  guint end;
  guint loop;   /* the native frame that runs them, or the number of those if it is not there */
  guint inside; /* the same, or the innermost frame of the generated code that does it instead */
} Run;

typedef struct
{
  TachoInterpreter *interpreter;
  TachoWalk *walk;
  TachoLanguageStack stack;
  guint n_native;
  guint *loops; /* the native frames of the loop, from the innermost on */
  guint n_loops;
  Run *runs;
  guint n_runs;
} Weave;

static gboolean
is_generated (const Weave *self, guint i)
{
  return i < self->n_native && self->walk->frames[i].kind == TACHO_FRAME_JIT;
}

static gboolean
is_own (const Weave *self, guint i)
{
  return i < self->n_native && self->walk->frames[i].kind == TACHO_FRAME_ELF &&
         self->walk->frames[i].file == self->interpreter->module->id;
}

static gboolean
is_loop (const Weave *self, guint i)
{
  return is_own (self, i) &&
         tacho_interpreter_is_in_loop (self->interpreter, self->walk, &self->walk->frames[i]);
}

static gboolean
is_nameless_code (const Weave *self, guint i)
{
  return is_generated (self, i) &&
         tacho_walk_find_jit_entry (self->walk, self->walk->frames[i].addr) == 0;
}

/* The leaf is no loop under a built-in function: it is then such as PCRE's generated code. */
static gboolean
is_jit_as_loop (const Weave *self, guint i)
{
  if (!self->interpreter->has_jit_as_loop || !is_generated (self, i) ||
      self->stack.head->n_frames == 0 ||
      (i == 0 && (self->stack.frames[0].flags & TACHO_LANGUAGE_FRAME_BUILT_IN)))
    return FALSE;
  return i + 1 == self->n_native || (is_own (self, i + 1) && !is_loop (self, i + 1));
}

static void
find_loops (Weave *self)
{
  for (guint i = 0; i < self->n_native; i++)
    if (is_loop (self, i) || is_jit_as_loop (self, i))
      self->loops[self->n_loops++] = i;
}

static void
find_runs (Weave *self)
{
  guint n_frames = self->stack.head->n_frames;

  for (guint i = 0, first = 0; i < n_frames; i++)
    if ((self->stack.frames[i].flags & TACHO_LANGUAGE_FRAME_ENTERED) || i + 1 == n_frames)
      {
        self->runs[self->n_runs++] = (Run){ first, i + 1, self->n_native, self->n_native };
        first = i + 1;
      }
}

static gboolean
holds_address (const Weave *self, guint i, guint64 runtime_addr)
{
  const TachoFrameState *states = self->walk->states;
  guint64 size = i + 1 < self->n_native ? states[i + 1].sp - states[i].sp
                 : is_loop (self, i)    ? MAX_LOOP_FRAME_SIZE
                                        : 0;

  return runtime_addr - states[i].sp < MIN (size, MAX_LOOP_FRAME_SIZE);
}

static int
compare_runs (const void *a, const void *b)
{
  const Run *x = a, *y = b;

  return x->loop != y->loop ? (int) x->loop - (int) y->loop : (int) x->first - (int) y->first;
}

/* From 3.11, CPython keeps something of each run in the loop's frame. The runs of several
 * subinterpreters come in any order. */
static void
place_by_address (Weave *self)
{
  guint from = 0;

  for (Run *run = self->runs; run < self->runs + self->n_runs; run++)
    for (guint n = 0; n < self->n_native && run->loop == self->n_native; n++)
      if (holds_address (self, (from + n) % self->n_native,
                         self->stack.frames[run->end - 1].stack_runtime_addr))
        run->loop = from = (from + n) % self->n_native;
  qsort (self->runs, self->n_runs, sizeof *self->runs, compare_runs);
}

static gboolean
has_foreign_code (const Weave *self, guint inner, guint outer)
{
  for (guint i = inner; i < outer; i++)
    if (!is_own (self, i) && !is_generated (self, i))
      return TRUE;
  return FALSE;
}

/* The innermost loop has no run yet in its prologue, and PHP's has none any more while it frees the
 * last frame. A greenlet's stack also has more loops than runs, but there the outer ones are idle.
 */
static gboolean
is_first_loop_idle (const Weave *self, TachoEnd end)
{
  guint last = self->n_runs;

  if (self->n_loops != last + 1 || tacho_end_is_truncated (end) ||
      self->stack.head->end != TACHO_LANGUAGE_WHOLE)
    return FALSE;
  return self->interpreter->has_jit_as_loop ||
         (self->loops[0] == 0 &&
          (last == 0 || !has_foreign_code (self, self->loops[last - 1], self->loops[last])));
}

/* Runs that are left over go outside all native frames, as those that resumed a fibre of PHP's. */
static void
place_by_count (Weave *self, TachoEnd end)
{
  guint skipped = is_first_loop_idle (self, end);

  for (guint i = 0; i < self->n_runs && i + skipped < self->n_loops; i++)
    self->runs[i].loop = self->loops[i + skipped];
}

/* CPython's loop calls its generated code, in 3.15 through a function of its own. */
static void
take_in_generated_code (const Weave *self, Run *run)
{
  guint i = run->inside = run->loop;

  if (i == self->n_native || self->interpreter->has_jit_as_loop)
    return;
  if (i >= 2 && is_own (self, i - 1) && !is_loop (self, i - 1) && is_nameless_code (self, i - 2))
    i--;
  for (; i > 0 && is_nameless_code (self, i - 1); i--)
    run->inside = i - 1;
}

/* A line is stored only now and then by generated code, and by PHP's loop. */
static guint32
correct_leaf_line (const Weave *self, const Run *run, guint32 line)
{
  const TachoLanguageHead *head = self->stack.head;

  if (is_generated (self, run->inside) ||
      (run->loop == self->n_native && is_generated (self, self->n_native - 1)))
    return 0;
  if (!self->interpreter->has_jit_as_loop)
    return line;
  if (self->n_loops > 0 && self->loops[0] < run->loop)
    return line;
  for (gsize i = 0; i < G_N_ELEMENTS (head->leaf_lines) && run->loop < self->n_native; i++)
    if (head->leaf_instructions[i] == self->walk->states[run->loop].interpreter_ip)
      return head->leaf_lines[i];
  return 0;
}

static TachoFrame
make_frame (const Weave *self, const Run *run, guint i, GString *name, GString *source)
{
  const TachoLanguageFrame *frame = &self->stack.frames[i];
  TachoLanguageFunction function = { "", "", .code = self->interpreter->code };
  guint32 line = 0;

  if (!(frame->flags & TACHO_LANGUAGE_FRAME_UNREAD))
    {
      line = self->interpreter->read_frame (self->interpreter, &self->stack, frame,
                                            g_string_truncate (name, 0),
                                            g_string_truncate (source, 0));
      if (run == self->runs && i == run->first && !(frame->flags & TACHO_LANGUAGE_FRAME_BUILT_IN))
        line = correct_leaf_line (self, run, line);
      function = (TachoLanguageFunction){ name->str, source->str, frame->first_line,
                                          .code = self->interpreter->code };
    }
  return (TachoFrame){ line,
                       { tacho_functions_add (self->walk->functions, &function) },
                       TACHO_FRAME_LANGUAGE };
}

static gboolean
delegates (const Weave *self, const Run *run, guint i)
{
  return i < run->end && (self->stack.frames[i].flags & TACHO_LANGUAGE_FRAME_DELEGATES);
}

static TachoFrame *
write_run (const Weave *self, const Run *run, TachoFrame *out, GString *name, GString *source)
{
  for (guint i = run->first, end; i < run->end; i = end)
    {
      for (end = i + 1; delegates (self, run, i) && delegates (self, run, end);)
        end++;
      for (guint from_end = end; from_end-- > i;)
        *out++ = make_frame (self, run, from_end, name, source);
    }
  return out;
}

/* The generated frames that would show a function twice are those that stand for a run, which end
 * at @covered_end, and the trampolines that `python -X perf` puts before a loop. One at which the
 * walk has ended stays, to take the blame. */
static gboolean
is_repeat (const Weave *self, guint i, guint covered_end)
{
  return is_generated (self, i) && i + 1 < self->n_native &&
         (i < covered_end || (i > 0 && is_loop (self, i - 1)));
}

/* Keeps the first @n_kept native frames. A loop that has a run is given as its first address: where
 * it stands is the doing of the run's innermost frame, and would part the stacks at the outermost.
 */
static void
write_frames (const Weave *self, guint n_kept)
{
  g_autofree TachoFrame *frames = g_new (TachoFrame, n_kept + self->stack.head->n_frames);
  g_autoptr (GString) name = g_string_sized_new (128), source = g_string_sized_new (128);
  const Run *run = self->runs, *end = run + self->n_runs;
  TachoFrame *out = frames;
  guint covered_end = 0;

  for (guint i = 0; i <= n_kept; i++)
    {
      for (; run < end && (run->inside <= i || i == n_kept); run++)
        {
          out = write_run (self, run, out, name, source);
          covered_end = run->loop + 1;
        }
      if (i == n_kept)
        break;
      if (i + 1 == covered_end && i + 1 < self->n_native &&
          (is_loop (self, i) || is_jit_as_loop (self, i)))
        *out++ = tacho_interpreter_get_loop_frame (self->interpreter);
      else if (!is_repeat (self, i, covered_end))
        *out++ = self->walk->frames[i];
    }
  self->walk->states = NULL;
  self->walk->n_frames = (guint) (out - frames);
  memcpy (self->walk->frames, frames, self->walk->n_frames * sizeof *frames);
}

/* Whether a loop outside the last run has lost its frames, as when a generator of Python 3.9 throws
 * into another. A greenlet starts from an extension's code, and rightly has no callers. */
static gboolean
lacks_outer_runs (const Weave *self)
{
  guint last = self->n_runs > 0 ? self->runs[self->n_runs - 1].loop : 0;

  for (guint i = self->n_runs == 0; i < self->n_loops; i++)
    if (self->loops[i] > last)
      return self->n_runs == 0 || !has_foreign_code (self, last, self->loops[i]);
  return FALSE;
}

static TachoEnd
weave (Weave *self, TachoEnd end)
{
  const TachoLanguageHead *head = self->stack.head;
  g_autofree Run *runs = self->runs = g_new0 (Run, head->n_frames + 1);
  guint n_kept = MIN (self->n_native, (guint) TACHO_MAX_USER_FRAMES - head->n_frames);

  find_runs (self);
  if (self->n_runs > 0 && self->stack.frames[runs[0].end - 1].stack_runtime_addr != 0)
    place_by_address (self);
  else
    place_by_count (self, end);
  for (guint i = 0; i < self->n_runs; i++)
    take_in_generated_code (self, &runs[i]);

  if (n_kept < self->n_native || head->end == TACHO_LANGUAGE_TOO_DEEP)
    end = TACHO_END_TOO_DEEP;
  else if (head->end != TACHO_LANGUAGE_WHOLE || lacks_outer_runs (self))
    end = TACHO_END_NO_LANGUAGE;

  /* The native frames beyond would seem to have called the outermost of the language's. */
  if (self->n_runs > 0 && (end == TACHO_END_NO_LANGUAGE || head->end == TACHO_LANGUAGE_TOO_DEEP))
    n_kept = MIN (n_kept, runs[self->n_runs - 1].inside);
  if (self->n_runs > 0)
    write_frames (self, n_kept);
  return end;
}

/* Apache loads its modules twice, and the kernel reports no unmapping. So a frame in the file tells
 * where it is better than the mappings do. Returns whether there is one. */
static gboolean
correct_bias (const Weave *self, TachoSpaceRuntime *loaded)
{
  for (guint i = 0; i < self->n_native; i++)
    if (is_own (self, i) && self->walk->states[i].sp != 0)
      {
        loaded->bias = self->walk->states[i].runtime_addr - self->walk->frames[i].addr;
        return TRUE;
      }
  return FALSE;
}

TachoEnd
tacho_interpreter_add_frames (TachoSpaceRuntime *loaded, TachoWalk *walk, TachoEnd end)
{
  Weave self = { loaded->runtime, walk, .n_native = walk->n_frames };
  g_autofree guint *loops = self.loops = g_new (guint, walk->n_frames + 1);
  gboolean is_in_stack = correct_bias (&self, loaded);
  gboolean is_known = tacho_interpreter_open_stack (loaded, walk, &self.stack);
  gboolean is_stamped = self.stack.head->interpreter_stamps[self.interpreter->language] != 0;

  if (!is_known || self.stack.head->language != self.interpreter->language)
    self.stack = tacho_language_stack_open (NULL, 0);

  /* PHP's frames come with the samples of all threads, such as those of a library's own. */
  if (self.interpreter->has_jit_as_loop && !is_in_stack && !is_generated (&self, self.n_native - 1))
    self.stack = tacho_language_stack_open (NULL, 0);
  find_loops (&self);
  if (is_known)
    return weave (&self, end);

  if (self.interpreter->descriptor.id != 0 ? is_in_stack || !is_stamped : self.n_loops > 0)
    tacho_interpreter_announce (loaded, walk);
  return self.interpreter->descriptor.id != 0 && self.n_loops > 0 && !tacho_end_is_truncated (end)
             ? TACHO_END_NO_LANGUAGE
             : end;
}
