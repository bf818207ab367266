/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Copies the frames of the sampled thread out of CPython. */
#pragma once

#include "collector/bpf/runtimes/language-frames.h"

#define PYTHON(self) (&(self)->image.interpreters[TACHO_LANGUAGE_PYTHON])
#define PYTHON_LAYOUT(self) (&PYTHON (self)->descriptor.python)

#define MAX_SEARCHED_STATES 8192
#define N_STATE_HINTS 1024
#define TYPE_IS_TEXT (1 << 28) /* Py_TPFLAGS_UNICODE_SUBCLASS */
#define REFERENCE_TAGS 3
#define MAX_FIRST_STEPS 8 /* before a frame that has begun; left-over ones can form a circle */
#define MAX_STATE_SIZE 512
#define MAX_CFRAME_DISTANCE (8 * 1024 * 1024)

/* The state that a thread last had, at its id modulo the size. */
struct
{
  __uint (type, BPF_MAP_TYPE_ARRAY);
  __uint (max_entries, N_STATE_HINTS);
  __uint (key_size, sizeof (__u32));
  __uint (value_size, sizeof (__u64));
} python_states SEC (".maps");

/* For the state that was read last. */
static __always_inline bool
is_own_thread (LanguageStack *self)
{
  return is_thread_id (MEMBER (__u64, self, PYTHON_LAYOUT (self)->thread_id), self->thread_pointer,
                       self->tid_addr);
}

/* A thread's own variable for its state is empty while it has let go of the GIL, and only its C
 * library could find it. So this goes through the states of all interpreters, whose id is that
 * of pthread_self. A thread has one in each subinterpreter that it runs. */
static long
try_python_state (__u64 index, void *data)
{
  LanguageStack *self = ((LanguageContext *) data)->stack;
  const TachoPythonLayout *layout = PYTHON_LAYOUT (self);
  __u64 state = self->python.state, count = self->python.n_states;

  if (state == 0 || !read_block (self, state, layout->thread_size))
    {
      if (self->python.interpreter == 0)
        return 1;
      self->python.state = user_word (self->python.interpreter + layout->interpreter_threads);
      self->python.interpreter = user_word (self->python.interpreter + layout->interpreter_next);
      return 0;
    }
  self->python.state = MEMBER (__u64, self, layout->thread_next);
  BOUND (count);
  if (is_own_thread (self) && count < MAX_PYTHON_STATES)
    {
      self->python.states[count] = state;
      self->python.n_states++;
    }
  return 0;
}

/* A freed state keeps its id, so it must also be in the list. */
static __always_inline bool
is_own_python_state (LanguageStack *self, __u64 interpreter, __u64 state)
{
  const TachoPythonLayout *layout = PYTHON_LAYOUT (self);
  __u64 previous;

  if (!read_block (self, state, layout->thread_size) || !is_own_thread (self))
    return false;
  previous = MEMBER (__u64, self, layout->thread_previous);
  return user_word (previous != 0 ? previous + layout->thread_next
                                  : interpreter + layout->interpreter_threads) == state;
}

__noinline int
find_python_states (LanguageStack *self)
{
  __u32 slot = self != NULL ? self->tid % N_STATE_HINTS : 0;
  __u64 *hint = bpf_map_lookup_elem (&python_states, &slot);
  LanguageContext context = { self };
  __u64 interpreter, hinted;

  if (self == NULL || hint == NULL)
    return 0;
  interpreter = user_word (PYTHON (self)->bias + PYTHON (self)->descriptor.state_elf_addr +
                           PYTHON_LAYOUT (self)->runtime_interpreters);
  if (interpreter == 0)
    return 0;
  self->python.states[0] = hinted = *hint;
  if (user_word (interpreter + PYTHON_LAYOUT (self)->interpreter_next) == 0 &&
      is_own_python_state (self, interpreter, hinted))
    {
      self->python.n_states = 1;
      return 0;
    }
  self->python.interpreter = interpreter;
  bpf_loop (MAX_SEARCHED_STATES, try_python_state, &context, 0);

  /* Up to 3.11, the state of a new thread has its creator's id at first. */
  *hint = self->python.n_states == 1 ? self->python.states[0] : 0;
  return 0;
}

__noinline __u32
add_python_text (LanguageStack *self, __u64 object)
{
  const TachoPythonLayout *layout;
  __u64 type, length, width;
  __u32 offset, state;

  if (self == NULL)
    return 0;
  layout = PYTHON_LAYOUT (self);
  offset = recall_text (self, object);
  if (offset != 0 || !read_block (self, object, layout->text_ascii_data))
    return offset;
  type = MEMBER (__u64, self, layout->object_type);
  if (type != self->python.text_type && !(user_word (type + layout->type_flags) & TYPE_IS_TEXT))
    return 0;
  self->python.text_type = type;
  state = MEMBER (__u32, self, layout->text_state);
  length = MEMBER (__u64, self, layout->text_length);
  if (!(state & layout->text_compact_mask))
    return 0;
  if (state & layout->text_ascii_mask)
    return add_name (self, object, object + layout->text_ascii_data, length, 0);
  width = state >> (layout->text_width_shift & 31) & 7;
  return add_name (self, object, object + layout->text_wide_data, length * width, width);
}

/* Names come first, so lines may take only the first half of the heap. */
static __always_inline __u32
add_python_lines (LanguageStack *self, __u64 object)
{
  const TachoPythonLayout *layout = PYTHON_LAYOUT (self);
  __u32 offset = recall_text (self, object);
  __u64 size;

  if (offset != 0 || self->head.heap_size > TACHO_MAX_LANGUAGE_HEAP / 2)
    return offset;
  size = user_word (object + layout->bytes_size);
  if (size == 0 && layout->frame_owner != 0)
    return 0;
  return add_text (self, object, object + layout->bytes_data, MIN (size, TACHO_MAX_LINE_TABLE));
}

enum
{
  CODE_READ,
  CODE_NOT_BEGUN, /* Python's own tracebacks leave such a frame out */
  CODE_IS_NONE,
};

/* Fills @self->frame from its @code. @copy_index says which thread's copy of the instructions it
 * runs. */
__noinline int
read_python_code (LanguageStack *self, __u64 code, __u64 instruction, __u64 copy_index,
                  __u64 is_generator)
{
  const TachoPythonLayout *layout;
  __u64 type, name, source, lines, start;

  if (self == NULL)
    return CODE_IS_NONE;
  layout = PYTHON_LAYOUT (self);
  self->frame = (TachoLanguageFrame){ .flags = TACHO_LANGUAGE_FRAME_UNREAD };
  if (!read_block (self, code, layout->code_size))
    return may_be_pointer (code) ? CODE_READ : CODE_IS_NONE;
  type = MEMBER (__u64, self, layout->object_type);
  if (type != self->python.code_type &&
      user_word (type + layout->type_basic_size) != layout->code_size)
    return CODE_IS_NONE;
  self->python.code_type = type;

  self->frame.position = instruction;
  if (layout->code_instructions != 0)
    {
      start = copy_index == 0 ? code + layout->code_instructions
                              : user_word (MEMBER (__u64, self, layout->code_copies) +
                                           layout->copies_entries + copy_index * sizeof start);
      self->frame.position = (__s64) (instruction - start) >> 1;
      if (self->frame.position < MEMBER (__s32, self, layout->code_first_traceable) &&
          !is_generator)
        return CODE_NOT_BEGUN;
    }
  self->frame.first_line = MEMBER (__u32, self, layout->code_first_line);
  name = MEMBER (__u64, self, layout->code_name);
  source = MEMBER (__u64, self, layout->code_source);
  lines = MEMBER (__u64, self, layout->code_lines);
  self->frame.name = add_python_text (self, name);
  self->frame.source = add_python_text (self, source);
  if (self->frame.name == 0 || self->frame.source == 0)
    return CODE_READ;
  self->frame.detail = add_python_lines (self, lines);
  self->frame.flags = 0;
  return CODE_READ;
}

/* Whether @outer can be the cframe before @cframe: the thread's root, or one further up the stack.
 */
__noinline int
is_outer_cframe (LanguageStack *self, __u64 cframe, __u64 outer)
{
  const TachoPythonLayout *layout;
  __u64 frame, code, next;

  if (self == NULL)
    return false;
  layout = PYTHON_LAYOUT (self);
  if (outer - self->python.state < MAX_STATE_SIZE)
    return user_word (outer + layout->cframe_previous) == 0;
  if (outer - cframe - 1 >= MAX_CFRAME_DISTANCE)
    return false;
  next = user_word (outer + layout->cframe_previous);
  frame = user_word (outer + layout->cframe_frame);
  code = user_word (frame + layout->frame_code);
  return (next - self->python.state < MAX_STATE_SIZE || next - outer - 1 < MAX_CFRAME_DISTANCE) &&
         user_word (user_word (code + layout->object_type) + layout->type_basic_size) ==
             layout->code_size;
}

/* Some builds publish a cframe before they link it. The link is then still in a register. */
static __always_inline __u64
find_first_outer_cframe (LanguageStack *self, __u64 cframe)
{
  __u64 linked = user_word (cframe + PYTHON_LAYOUT (self)->cframe_previous);

  if (cframe - self->python.state < MAX_STATE_SIZE || is_outer_cframe (self, cframe, linked))
    return linked;
  for (int i = FIRST_SCRATCH_REG; i < FIRST_SCRATCH_REG + N_SCRATCH_REGS; i++)
    {
      __u64 value = kernel_word (self->regs_addr + i * sizeof value);

      if (value != self->python.state && is_outer_cframe (self, cframe, value))
        return value;
    }
  return linked;
}

/* In 3.11 and 3.12, each call of the loop has a `cframe` on the native stack, with its innermost
 * frame. */
static __always_inline void
enter_cframe (LanguageStack *self, __u64 cframe, __u64 outer)
{
  const TachoPythonLayout *layout = PYTHON_LAYOUT (self);

  self->python.cframe = cframe;
  self->python.cframe_start = self->head.n_frames;
  self->python.outer_cframe = outer;
  self->python.outer_frame = outer != 0 ? user_word (outer + layout->cframe_frame) : 0;
  self->next_frame = user_word (cframe + layout->cframe_frame);
}

/* The loop publishes its cframe before it fills that in, so frames that do not lead to those of the
 * next cframe are left over from an earlier call. */
static __always_inline int
give_up_python_frames (LanguageStack *self)
{
  if (self->python.cframe == 0)
    return end_stack (self, TACHO_LANGUAGE_BROKEN);
  self->head.n_frames = self->python.cframe_start;
  self->next_frame = self->python.outer_frame;
  self->frame = (TachoLanguageFrame){ .flags = TACHO_LANGUAGE_FRAME_UNREAD };
  return push_frame (self);
}

/* Returns 1 at the end. */
__noinline int
read_python_frame (LanguageStack *self)
{
  const TachoPythonLayout *layout;
  __u64 frame, instruction, copy_index = 0;
  __u8 owner = 0;
  bool is_waiting, calls_generator;
  int result;

  if (self == NULL)
    return 1;
  layout = PYTHON_LAYOUT (self);
  frame = self->next_frame;
  if (frame == self->python.outer_frame)
    {
      mark_entered (self, self->python.cframe);
      if (self->python.outer_cframe == 0)
        return end_stack (self, TACHO_LANGUAGE_WHOLE);
      enter_cframe (self, self->python.outer_cframe,
                    user_word (self->python.outer_cframe + layout->cframe_previous));
      return 0;
    }
  if (!read_block (self, frame, layout->frame_size) ||
      (self->head.n_frames == 0 && ++self->python.n_first_steps > MAX_FIRST_STEPS))
    return give_up_python_frames (self);
  self->next_frame = MEMBER (__u64, self, layout->frame_previous);
  instruction = MEMBER (__u64, self, layout->frame_instruction);
  calls_generator = self->python.is_generator;
  self->python.is_generator = MEMBER (__u64, self, layout->frame_generator) != 0;
  is_waiting = MEMBER (__u8, self, layout->frame_state) != layout->state_running &&
               self->python.is_generator && calls_generator;
  if (layout->frame_owner != 0)
    owner = MEMBER (__u8, self, layout->frame_owner);
  if (layout->frame_copy_index != 0)
    copy_index = MEMBER (__u32, self, layout->frame_copy_index);

  /* From 3.12 the loop puts a frame without a function on the native stack. */
  if (layout->owner_entry != 0 && owner >= layout->owner_entry)
    {
      mark_entered (self, frame);
      return 0;
    }
  result = read_python_code (self, MEMBER (__u64, self, layout->frame_code) & ~REFERENCE_TAGS,
                             instruction, copy_index, owner == layout->owner_generator);
  if (result != CODE_READ)
    return result == CODE_IS_NONE ? give_up_python_frames (self) : 0;

  /* Up to 3.10, each frame has a call of the loop to itself. But a generator that passes an
   * exception on to another does not run, and in 3.9 it has no link to its caller. A frame that
   * calls a trace function says that it does not run either. */
  if (layout->frame_state != 0 && !is_waiting)
    self->frame.flags |= TACHO_LANGUAGE_FRAME_ENTERED;
  else if (layout->frame_state != 0 && self->next_frame == 0)
    return push_frame (self) || end_stack (self, TACHO_LANGUAGE_BROKEN);
  return push_frame (self);
}

static long
step_in_python (__u64 index, void *data)
{
  return as_loop_result (read_python_frame (((LanguageContext *) data)->stack));
}

static long
read_python_state (__u64 index, void *data)
{
  LanguageStack *self = ((LanguageContext *) data)->stack;
  const TachoPythonLayout *layout = PYTHON_LAYOUT (self);
  LanguageContext context = { self };

  if (index >= self->python.n_states || self->head.end != TACHO_LANGUAGE_WHOLE)
    return 1;
  self->python.state = self->python.states[index % MAX_PYTHON_STATES];
  self->next_frame = user_word (self->python.state + layout->thread_frame);
  if (layout->cframe_previous != 0)
    enter_cframe (self, self->next_frame, find_first_outer_cframe (self, self->next_frame));
  self->head.end = TACHO_LANGUAGE_BROKEN; /* if its links lead in a circle */
  bpf_loop (MAX_STEPS, step_in_python, &context, 0);
  return 0;
}

static __always_inline void
read_python (LanguageStack *self)
{
  LanguageContext context = { self };

  begin_language (self, TACHO_LANGUAGE_PYTHON);
  __builtin_memset (&self->python, 0, sizeof self->python);
  self->python.code_type = self->python.text_type = 1; /* no type is there, nor at 0 */
  find_python_states (self);
  bpf_loop (MAX_PYTHON_STATES, read_python_state, &context, 0);
}
