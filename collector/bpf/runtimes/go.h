/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the stacks of a Go program without knowing that it is one, or which release built it.
 * In Go's runtime, a `g` is a stack with its state and an `m` is a thread. Only fields that have
 * not moved since Go 1.5 are read, and they must point at each other as the runtime's do. */
#pragma once

#include "collector/bpf/pointers.h"

#define GO_TLS_WORDS 8     /* with cgo, the C code's thread-local variables can come before Go's */
#define GO_M_FIRST_CURG 22 /* in words: m.curg is one of these, after the last other `g` */
#define GO_M_N_CURGS 6
#define GO_SYSTEM_REACH (8 << 20) /* between two places in one system stack */

/* The start of a `g`. */
typedef struct
{
  __u64 low;
  __u64 high;
  __u64 unused[4];
  __u64 m;
  __u64 saved_sp;
  __u64 saved_pc;
  __u64 self; /* once it has been switched from or to */
} GoStack;

typedef struct
{
  __u64 m;           /* 0 if this is no Go thread */
  GoStack goroutine; /* the user's goroutine that it runs; `high` is 0 if there is none */
  GoStack system;
} GoThread;

static __always_inline void
go_read_stack (GoStack *stack, __u64 g)
{
  read_user (stack, sizeof *stack, g);
}

static __always_inline bool
go_stack_holds (const GoStack *stack, __u64 sp)
{
  return stack->low <= sp && sp < stack->high;
}

/* For a thread that runs a goroutine. runtime.cgocallback moves the system stack's saved pointer to
 * its own frame, and keeps the old one at the bottom of that. */
static __always_inline bool
go_is_in_callback (const GoThread *thread)
{
  __u64 sp = thread->system.saved_sp;

  return may_be_pointer (sp) &&
         user_word (sp + GO_CALLBACK_SAVED_SP) - sp + GO_SYSTEM_REACH < 2 * GO_SYSTEM_REACH;
}

typedef struct
{
  GoThread *thread;
  __u64 thread_pointer;
  __u64 g_reg;
} GoSearch;

/* Tries the nearest thread-local words for a running `g`, then the register. Its `m` starts with
 * the system stack, g0, which points back. */
static long
try_running_g (__u64 index, void *data)
{
  const GoSearch *search = data;
  GoStack *stack = &search->thread->system;
  __u64 g = index < GO_TLS_WORDS
                ? user_word (search->thread_pointer + GO_FIRST_TLS_OFFSET + GO_TLS_STEP * index)
                : search->g_reg;
  __u64 m;

  if (!may_be_pointer (g))
    return 0;
  go_read_stack (stack, g);
  m = stack->m;
  if (stack->low >= stack->high || !may_be_pointer (stack->low | m) || m == 0)
    return 0;
  go_read_stack (stack, user_word (m));
  if (stack->m != m)
    return 0;
  search->thread->m = m;
  return 1;
}

static long
try_goroutine (__u64 index, void *data)
{
  GoThread *thread = ((const GoSearch *) data)->thread;
  GoStack *stack = &thread->goroutine;
  __u64 g = user_word (thread->m + 8 * (GO_M_FIRST_CURG + index));

  if (!may_be_pointer (g))
    return 0;
  go_read_stack (stack, g);
  if (stack->m == thread->m && stack->self == g && stack->low != thread->system.low)
    return 1;
  stack->high = 0;
  return 0;
}

/* Go code keeps its `g` in @g_reg; 0 leaves that untried. */
static __always_inline void
go_find_thread (GoThread *thread, __u64 thread_pointer, __u64 g_reg)
{
  GoSearch search = { thread, thread_pointer, g_reg };

  thread->m = thread->goroutine.high = 0;
  if (!may_run_go (thread_pointer))
    return;
  bpf_loop (GO_TLS_WORDS + 1, try_running_g, &search, 0);
  if (thread->m != 0)
    bpf_loop (GO_M_N_CURGS, try_goroutine, &search, 0);
}
