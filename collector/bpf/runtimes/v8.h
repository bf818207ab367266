/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Takes the function of each of V8's frames, since the collector moves that before a worker looks.
 *
 * C code between those frames need not keep the frame pointer, but it does save it. So every word
 * of the stack that points further out is tried as one. A worker asks only for the frames that it
 * has come to by unwinding, and stale ones do no harm. */
#pragma once

#include "collector/bpf/runtimes/language-frames.h"

#define V8_LAYOUT(self) (&(self)->image.interpreters[TACHO_LANGUAGE_V8].descriptor.v8)

#define V8_CHUNK_SIZE (V8_CHUNK_WORDS * sizeof (__u64))
#define V8_LEFT_FP (2 * sizeof (__u64) - CALL_SIZE) /* below the stack pointer, before a return */
#define MAX_V8_STEPS (8 * TACHO_MAX_LANGUAGE_FRAMES)

static __always_inline bool
is_object (__u64 value)
{
  return may_be_pointer (value - 1);
}

static __always_inline __u64
read_member (__u64 object, __u64 offset)
{
  return is_object (object) ? user_word (object - 1 + offset) : 0;
}

/* Sets `script_key`, which is 0 unless it is of JavaScript. An object that the collector has just
 * copied has no map, but all its members. */
static __always_inline bool
read_script (LanguageStack *self, __u64 script)
{
  const TachoV8Layout *layout = V8_LAYOUT (self);
  __u16 type;
  __u32 key = 0;

  if (script == self->v8.script)
    return true;
  type = read_member (read_member (script, 0), TACHO_V8_MAP_TYPE);
  if (type == 0 || type == layout->script_type || type == layout->debug_info_type)
    {
      __u64 real = type != 0 && type == layout->debug_info_type
                       ? read_member (script, TACHO_V8_DEBUG_INFO_SCRIPT)
                       : script;

      if (!read_block (self, real - 1, TACHO_V8_SCRIPT_ID + sizeof real))
        return false;
      if (MEMBER (__u64, self, TACHO_V8_SCRIPT_KIND) >> 32 != TACHO_V8_SCRIPT_OF_WASM)
        key = tacho_v8_get_script_key (
            MEMBER (__u64, self, TACHO_V8_SCRIPT_ID),
            read_member (MEMBER (__u64, self, TACHO_V8_SCRIPT_SOURCE), TACHO_V8_STRING_LENGTH));
    }
  self->v8.script = script;
  self->v8.script_key = key;
  return true;
}

/* Puts @function into the frame, and returns whether it could be read. */
__noinline int
read_v8_function (LanguageStack *self, __u64 function)
{
  const TachoV8Layout *layout;
  __u64 shared;

  if (self == NULL)
    return false;
  layout = V8_LAYOUT (self);
  shared = read_member (function, layout->function_shared);
  if (!read_block (self, shared - 1, layout->shared_number + sizeof (__u32)))
    return false;
  self->v8_frame.number = MEMBER (__u32, self, layout->shared_number);
  if (!read_script (self, MEMBER (__u64, self, layout->shared_script)))
    return false;
  self->v8_frame.object = shared;
  self->v8_frame.script_key = self->v8.script_key;
  return true;
}

/* Begins a frame, and returns whether @fp is that of JavaScript or WebAssembly. */
__noinline int
read_v8_frame (LanguageStack *self, __u64 fp)
{
  __u64 function, context;

  if (self == NULL)
    return false;
  self->v8_frame = (TachoV8Frame){ fp };
  if (fp - self->sp + V8_LEFT_FP >= self->stack_end - self->sp ||
      !read_block (self, fp + TACHO_V8_FRAME_FUNCTION, 2 * sizeof fp))
    return false;
  function = MEMBER (__u64, self, 0);
  context = MEMBER (__u64, self, sizeof fp);
  if (context != V8_LAYOUT (self)->wasm_marker)
    return is_object (context) && read_v8_function (self, function);
  self->v8_frame.object = function;
  self->v8_frame.script_key = TACHO_V8_WASM;
  return true;
}

/* The code is a worker's proof that what it finds at @pc later is what ran. */
__noinline int
push_v8_frame (LanguageStack *self, __u64 pc)
{
  if (self == NULL)
    return true;
  if (read_block (self, pc & -TACHO_V8_BLOCK_SIZE, TACHO_V8_BLOCK_SIZE))
    {
      self->v8_frame.pc = pc;
      self->v8_frame.code_hash = tacho_v8_hash_block ((const __u64 *) self->block);
    }
  return push_frame (self);
}

/* In the order of TACHO_V8_GUESS_CALLED and the others. */
static __always_inline void
guess_at_leaf (LanguageStack *self)
{
  self->v8_frame = (TachoV8Frame){ 0 };
  read_v8_function (self, self->callee);
  push_v8_frame (self, self->ip);
  read_v8_frame (self, self->sp - V8_LEFT_FP);
  self->v8_frame.fp = 0;
  push_v8_frame (self, self->ip);
  read_v8_frame (self, self->fp);
  push_v8_frame (self, self->ip);
  push_v8_frame (self, find_leaf_return (self->regs_addr, self->sp) - 1);
}

/* glibc has the kernel clear the thread's id. musl has it clear a lock, and the id itself. */
static __always_inline void
identify_thread (LanguageStack *self)
{
  TachoV8Thread *thread = &self->head.thread;

  thread->key = self->thread_key;
  if (self->is_leader || self->tid_addr == 0)
    return;
  thread->tid_addr = is_in_descriptor (self->tid_addr, self->thread_pointer)
                         ? self->tid_addr
                         : self->thread_pointer + MUSL_TID;
  thread->tid = user_word (thread->tid_addr);
}

/* It has no branch, so that the verifier goes through it once. */
static __always_inline void
find_links (LanguageStack *self)
{
  __u64 start = self->next_frame, size = self->stack_end - start, count = 0;

#pragma unroll
  for (int i = 0; i < V8_CHUNK_WORDS; i++)
    {
      __u64 distance = self->v8.words[i] - start;
      __u64 is_inside = (distance - size) & ~distance;

      BOUND (is_inside);
      BOUND (count);
      self->v8.links[count % V8_CHUNK_WORDS] = i;
      count += is_inside >> 63;
    }
  self->v8.n_links = count;
}

/* Returns 1 at the end. */
__noinline int
search_v8_stack (LanguageStack *self)
{
  __u64 index, slot, fp;

  if (self == NULL)
    return 1;
  if (self->v8.n_followed >= self->v8.n_links)
    {
      self->next_frame += V8_CHUNK_SIZE;
      if (self->next_frame >= self->stack_end)
        return end_stack (self, TACHO_LANGUAGE_WHOLE);
      read_user (self->v8.words, V8_CHUNK_SIZE, self->next_frame);
      self->v8.n_followed = 0;
      find_links (self);
      return 0;
    }
  index = self->v8.links[self->v8.n_followed++ % V8_CHUNK_WORDS] % V8_CHUNK_WORDS;
  slot = self->next_frame + index * sizeof slot;
  fp = self->v8.words[index];
  if (slot < self->sp || fp <= slot || !read_v8_frame (self, fp))
    return 0;
  return push_v8_frame (self, WITHOUT_SIGNATURE (user_word (slot + sizeof slot)) - 1);
}

static long
step_in_v8 (__u64 index, void *data)
{
  return as_loop_result (search_v8_stack (((LanguageContext *) data)->stack));
}

static __always_inline void
read_v8 (LanguageStack *self)
{
  LanguageContext context = { self };

  if (begin_language (self, TACHO_LANGUAGE_V8))
    {
      self->v8.script = 1;
      self->v8.script_key = self->v8.n_links = self->v8.n_followed = 0;
      identify_thread (self);
      guess_at_leaf (self);
      self->next_frame = (self->sp & -V8_CHUNK_SIZE) - V8_CHUNK_SIZE;
      self->head.end = TACHO_LANGUAGE_TOO_DEEP;
      bpf_loop (MAX_V8_STEPS, step_in_v8, &context, 0);
    }
}
