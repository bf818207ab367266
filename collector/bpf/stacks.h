/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Decides which user memory a sample copies. Nothing records where a stack ends, so each kind of
 * stack has its own clue. */
#pragma once

#include "collector/bpf/runtimes/go.h"
#include "collector/bpf/sampled-task.h"

#define MAIN_STACK_GAP (128 << 20) /* the kernel maps nothing this close below the main stack */
#define ENTRY_ROOM 64              /* entry code pops its arguments */
#define UNKNOWN_STACK_SHARE 4      /* a stack with no known top gets this part of the limit */
#define MAX_LINKED_STACKS 6        /* with the first, and without the thread's own */
#define LINK_CHUNK_WORDS 64

/* See links.h. */
typedef struct
{
  __u64 starts[MAX_LINKED_STACKS];
  __u64 own_sp;     /* the lowest link to the thread's own stack */
  __u64 first_slot; /* where the first link to another was found */
  __u64 at;
  __u64 step;
  __u64 low; /* of the stack that is searched */
  __u64 size;
  __u32 n_found;
  __u32 n_own_faults;
  __s32 reads_left;
  __u64 words[LINK_CHUNK_WORDS];
} LinkSearch;

typedef struct
{
  __u64 sp;
  __u64 top;
  __u32 is_certain; /* else it may go on beyond @top */
  __u32 is_foreign; /* neither the thread's own, nor its alternate one, nor Go's */
} Stack;

/* What the sampler's first program leaves for the one that writes the sample. */
typedef struct
{
  __u64 time_ns;
  __u64 ids;
  __u64 program_key;
  __u64 image_key;
  __u64 n_code_pages;
  __u32 uid;
  __u32 euid;
  __u32 is_undumpable;
  __u32 is_new_program;
  __u32 word_size;
  __u32 has_gap;
  __u64 weight;
  __u64 event_id;
  __u64 has_kernel_frames;
  TachoWaitRecord wait;
} Sighting;

typedef struct Thread
{
  Sighting sighting;
  __u64 start_stack;
  __u64 thread_pointer; /* 0 for a 32-bit task */
  __u64 tid_addr;
  __u64 go_g; /* what is in Go's register for it */
  __u64 altstack_start;
  __u64 altstack_size;
  __u64 limit; /* for the next copy */
  __u32 is_leader;
  __u32 is_32_bit;
  GoThread go;
  TachoBpfCopy copies[TACHO_BPF_N_COPIES];
  Stack last; /* that plan_copy was given */
  LinkSearch links;
  __u64 arguments_runtime_addr;
  __u32 arguments_area_size;
  __u32 arguments_size; /* to copy */
  __u32 n_planned;
  __u32 n_copied;
  __u32 offset; /* in the record, for the next page */
} Thread;

static __always_inline bool
is_on_main_stack (const Thread *thread, __u64 sp)
{
  return thread->start_stack + ENTRY_ROOM - sp < MAIN_STACK_GAP;
}

/* Thread libraries put the thread's descriptor just above its stack. */
static __always_inline bool
is_near_thread_pointer (const Thread *thread, __u64 sp)
{
  return !thread->is_leader && thread->thread_pointer - sp < thread->limit;
}

/* The end of a stack that is not Go's. Says in @thread->last how far that can be trusted. */
static __always_inline __u64
find_native_top (Thread *thread, __u64 sp)
{
  __u64 mapping_end;

  if (is_on_main_stack (thread, sp))
    return thread->start_stack + ENTRY_ROOM;
  if (is_near_thread_pointer (thread, sp))
    return thread->thread_pointer;

  /* Last, because giving back the lock on the mappings costs an interrupt. */
  mapping_end = find_mapping_end (sp);
  if (thread->thread_pointer - sp < mapping_end - sp && mapping_end != 0 && !thread->is_leader)
    return thread->thread_pointer;
  thread->last.is_foreign = true;
  if (mapping_end - sp <= thread->limit)
    return mapping_end;
  thread->last.is_certain = false; /* a fibre's stack, somewhere in a heap */
  return sp + thread->limit / UNKNOWN_STACK_SHARE;
}

static __always_inline bool
is_on_altstack (const Thread *thread, __u64 sp)
{
  return sp - thread->altstack_start < thread->altstack_size;
}

static __always_inline bool
runs_go_alone (const Thread *thread)
{
  return is_go_own_thread (thread->go.m, thread->thread_pointer, thread->tid_addr);
}

/* The functions from here on are global, so that the verifier goes through each once and not once
 * for each way of getting there. It then takes any pointer that they get for possibly null. */

__noinline int
add_copy (Thread *thread, __u64 start, __u64 top, __u32 certain)
{
  TachoBpfCopy *copy;
  __u64 number, size;

  if (thread == NULL)
    return 0;
  number = thread->n_planned;
  if (number >= TACHO_BPF_N_COPIES)
    return 0;
  size = MIN (top - start, thread->limit);
  copy = &thread->copies[number];
  copy->runtime_addr = start;
  copy->size = size;
  copy->hit_limit = !certain || size < top - start;
  thread->limit -= size;
  thread->n_planned++;
  return 0;
}

/* Plans a copy of the stack that holds @sp. */
__noinline int
plan_copy (Thread *thread, __u64 sp)
{
  __u64 top;

  if (thread == NULL)
    return 0;
  thread->last = (Stack){ .sp = sp, .is_certain = true };
  if (is_on_altstack (thread, sp))
    top = thread->altstack_start + thread->altstack_size;
  else if (go_stack_holds (&thread->go.goroutine, sp))
    top = thread->go.goroutine.high;
  else if (thread->go.m != 0 && runs_go_alone (thread) && !is_on_main_stack (thread, sp))
    {
      thread->last.is_certain = go_stack_holds (&thread->go.system, sp);
      top = thread->last.is_certain ? thread->go.system.high + ENTRY_ROOM : sp + PAGE_SIZE;
    }
  else
    top = find_native_top (thread, sp);
  thread->last.top = top;
  return add_copy (thread, sp - RED_ZONE, top, thread->last.is_certain);
}

/* In other languages Go's register holds anything, so on a native stack it is tried only where no
 * thread-local word can tell.
 */
__noinline int
find_go (Thread *thread, __u64 sp)
{
  if (thread != NULL)
    go_find_thread (&thread->go, thread->thread_pointer,
                    (is_on_main_stack (thread, sp) || is_near_thread_pointer (thread, sp)) &&
                            has_go_tls (thread->tid_addr)
                        ? 0
                        : thread->go_g);
  return 0;
}

/* Plans the copies of the stacks that the first was entered from: the one that a signal
 * interrupted, the goroutine for which Go's system stack works, and the system stack from which C
 * has called back into a goroutine. */
__noinline int
plan_outer_copies (Thread *thread, __u64 sp)
{
  const GoStack *goroutine;
  bool in_handler, saved;

  if (thread == NULL)
    return 0;
  in_handler = is_on_altstack (thread, sp);
  if (in_handler)
    {
      sp = find_interrupted_sp (thread->altstack_start, thread->altstack_size, thread->is_32_bit);
      if (sp == 0)
        return 0;
      plan_copy (thread, sp);
    }
  goroutine = &thread->go.goroutine;
  if (goroutine->low >= goroutine->high)
    return 0;
  if (go_stack_holds (goroutine, sp))
    {
      if (!runs_go_alone (thread) && go_is_in_callback (&thread->go))
        plan_copy (thread, thread->go.system.saved_sp);
      return 0;
    }

  /* Go calls the vdso on the system stack without saving the goroutine's stack pointer. Only the
   * running `g` shows that, and a handler has its own. */
  saved = !in_handler && go_stack_holds (goroutine, goroutine->saved_sp) &&
          get_running_g (thread->thread_pointer, thread->go_g) != goroutine->self;
  return add_copy (thread, saved ? goroutine->saved_sp : goroutine->low, goroutine->high, true);
}
