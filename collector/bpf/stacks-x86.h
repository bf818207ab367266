/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Decides which user memory a sample copies. Nothing records where a stack ends, so each kind of
 * stack has its own clue. */
#pragma once

#include "collector/bpf/go-x86.h"
#include "collector/bpf/shared.h"

#define RED_ZONE 128
#define MAIN_STACK_GAP (128 << 20) /* the kernel maps nothing this close below the main stack */
#define ENTRY_ROOM 64              /* entry code pops its arguments */
#define UNKNOWN_STACK_SHARE 4      /* a stack with no known top gets this part of the limit */
#define MAX_SIGNAL_FRAME (16 * 1024)
#define USER_CS_32 0x23
#define USER_SS 0x2b

/* A 64-bit signal frame's ucontext, in bytes. The floating-point state follows it, aligned. */
#define UCONTEXT_STACK_START 16
#define UCONTEXT_SP 160
#define UCONTEXT_FP_STATE 224
#define UCONTEXT_SIZE 448
#define FP_STATE_ALIGNMENT 64

typedef struct
{
  __u64 start_stack;
  __u64 thread_pointer; /* 0 for a 32-bit task */
  __u64 altstack_start;
  __u64 altstack_size;
  __u64 go_thread;
  __u64 limit; /* for the next copy */
  __u32 is_leader;
  __u32 is_32_bit;
} Thread;

const volatile TachoBpfSettings settings;

typedef struct
{
  __u64 altstack_start;
  __u64 altstack_top;
  __u64 sp;
} SignalSearch;

static long
try_signal_frame_64 (__u64 index, void *data)
{
  SignalSearch *search = data;
  __u64 fp_state = (search->altstack_top & -FP_STATE_ALIGNMENT) - index * FP_STATE_ALIGNMENT;
  __u64 context = fp_state - UCONTEXT_SIZE;

  if (context < search->altstack_start)
    return 1;
  if (user_word (context + UCONTEXT_FP_STATE) != fp_state ||
      user_word (context + UCONTEXT_STACK_START) != search->altstack_start)
    return 0;
  search->sp = user_word (context + UCONTEXT_SP);
  return 1;
}

/* There are two kinds of 32-bit frame. Both hold a sigcontext, with these four words. */
static long
try_signal_frame_32 (__u64 index, void *data)
{
  SignalSearch *search = data;
  struct
  {
    __u32 cs, flags, sp, ss;
  } context;
  __u64 address = (search->altstack_top & -4) - sizeof context - 4 * index;

  if (address < search->altstack_start)
    return 1;
  bpf_probe_read_user (&context, sizeof context, (const void *) address);
  if ((__u16) context.cs != USER_CS_32 || (__u16) context.ss != USER_SS)
    return 0;
  search->sp = context.sp;
  return 1;
}

/* The stack pointer that the outermost signal on the alternate stack interrupted, or 0. Its frame
 * lies below floating-point state whose size depends on the processor. */
static __always_inline __u64
find_interrupted_sp (const Thread *thread)
{
  SignalSearch search = { thread->altstack_start, thread->altstack_start + thread->altstack_size,
                          0 };

  if (thread->is_32_bit)
    bpf_loop (MAX_SIGNAL_FRAME / 4, try_signal_frame_32, &search, 0);
  else
    bpf_loop (MAX_SIGNAL_FRAME / FP_STATE_ALIGNMENT, try_signal_frame_64, &search, 0);
  return search.sp;
}

static long
note_mapping_end (void *task, void *vma, void *data)
{
  *(__u64 *) data = kernel_word (as_number (vma) + settings.offsets.vma_end);
  return 0;
}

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

/* The end of a stack that is not Go's. Clears @certain if the stack may go on beyond that. */
static __always_inline __u64
find_native_top (const Thread *thread, __u64 sp, bool *certain)
{
  __u64 mapping_end = 0;

  if (is_on_main_stack (thread, sp))
    return thread->start_stack + ENTRY_ROOM;
  if (is_near_thread_pointer (thread, sp))
    return thread->thread_pointer;

  /* Last, because giving back the lock on the mappings costs an interrupt. */
  bpf_find_vma (bpf_get_current_task_btf (), sp, note_mapping_end, &mapping_end, 0);
  if (thread->thread_pointer - sp < mapping_end - sp && mapping_end != 0 && !thread->is_leader)
    return thread->thread_pointer;
  if (mapping_end - sp <= thread->limit)
    return mapping_end;
  *certain = false; /* a fibre's stack, somewhere in a heap */
  return sp + thread->limit / UNKNOWN_STACK_SHARE;
}

static __always_inline void
set_copy (TachoBpfCopy *copy, Thread *thread, __u64 start, __u64 top, bool certain)
{
  __u64 size = MIN (top - start, thread->limit);

  copy->runtime_addr = start;
  copy->size = size;
  copy->hit_limit = !certain || size < top - start;
  thread->limit -= size;
}

typedef struct
{
  Thread thread;
  GoStack goroutine;
  TachoBpfCopy copies[2];
} StackPlan;

/* Plans copy number @index for the stack that holds @sp. It is global so that the verifier goes
 * through it once, not once for each way of getting here. */
__noinline int
plan_copy (StackPlan *plan, __u64 index, __u64 sp)
{
  bool certain = true;
  Thread *thread;
  GoStack system;
  __u64 top;

  if (plan == NULL || index > 1)
    return 0;
  thread = &plan->thread;
  if (sp - thread->altstack_start < thread->altstack_size)
    top = thread->altstack_start + thread->altstack_size;
  else if (go_stack_holds (&plan->goroutine, sp))
    top = plan->goroutine.high;
  else if (thread->thread_pointer - thread->go_thread < GO_M_SIZE && !is_on_main_stack (thread, sp))
    {
      /* A thread that Go started without C's help has its thread pointer inside its `m`. */
      go_read_stack (&system, user_word (thread->go_thread));
      certain = go_stack_holds (&system, sp);
      top = certain ? system.high + ENTRY_ROOM : sp + PAGE_SIZE;
    }
  else
    top = find_native_top (thread, sp, &certain);
  set_copy (&plan->copies[index], thread, sp - RED_ZONE, top, certain);
  return 0;
}

/* Sets the `m` and the goroutine if this is a Go thread. Go code keeps its `g` in @r14. */
__noinline int
find_go (StackPlan *plan, __u64 sp, __u64 r14)
{
  Thread *thread;

  if (plan == NULL)
    return 0;
  thread = &plan->thread;
  thread->go_thread = go_find_thread (thread->thread_pointer);
  if (thread->go_thread == 0 && !is_on_main_stack (thread, sp) &&
      !is_near_thread_pointer (thread, sp))
    thread->go_thread = go_thread_of (r14);
  if (thread->go_thread != 0)
    go_find_goroutine (thread->go_thread, &plan->goroutine);
  else
    thread->go_thread = -PAGE_SIZE; /* near no thread pointer */
  return 0;
}

/* Plans the copy of the stack that the first was entered from, if there is one. */
__noinline int
plan_second_copy (StackPlan *plan, __u64 sp)
{
  const GoStack *goroutine;
  Thread *thread;

  if (plan == NULL)
    return 0;
  thread = &plan->thread;
  goroutine = &plan->goroutine;
  if (sp - thread->altstack_start < thread->altstack_size)
    {
      __u64 interrupted = find_interrupted_sp (thread);

      if (interrupted != 0)
        plan_copy (plan, 1, interrupted);
    }
  else if (goroutine->low < goroutine->high && !go_stack_holds (goroutine, sp))
    {
      /* Go calls the vdso on the system stack without saving the goroutine's stack pointer. */
      bool saved = go_stack_holds (goroutine, goroutine->saved_sp) &&
                   user_word (thread->thread_pointer - 8) != goroutine->self;

      set_copy (&plan->copies[1], thread, saved ? goroutine->saved_sp : goroutine->low,
                goroutine->high, true);
    }
  return 0;
}
