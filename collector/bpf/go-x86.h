/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the stacks of a Go program without knowing that it is one, or which release built it.
 * In Go's runtime, a `g` is a stack with its state and an `m` is a thread. Only fields that have
 * not moved since Go 1.5 are read, and they must point at each other as the runtime's do. */
#pragma once

#include "collector/bpf/memory.h"

#define GO_TLS_WORDS 8     /* with cgo, the C code's thread-local variables can lie above Go's */
#define GO_M_FIRST_CURG 22 /* in words: m.curg is one of these, after the last other `g` */
#define GO_M_N_CURGS 6
#define GO_M_SIZE 1024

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

static __always_inline void
go_read_stack (GoStack *stack, __u64 g)
{
  bpf_probe_read_user (stack, sizeof *stack, (const void *) g);
}

static __always_inline bool
go_stack_holds (const GoStack *stack, __u64 sp)
{
  return sp - stack->low < stack->high - stack->low;
}

/* The thread of @g, or 0 if that is no running `g`. An `m` starts with its system stack, g0. */
static __noinline __u64
go_thread_of (__u64 g)
{
  GoStack stack;
  __u64 m, g0;

  if (!may_be_pointer (g))
    return 0;
  go_read_stack (&stack, g);
  m = stack.m;
  if (stack.low >= stack.high || !may_be_pointer (stack.low) || !may_be_pointer (m))
    return 0;
  g0 = user_word (m);
  if (!may_be_pointer (g0))
    return 0;
  go_read_stack (&stack, g0);
  return stack.m == m && stack.low < stack.high ? m : 0;
}

typedef struct
{
  __u64 words; /* the address of the candidates */
  __u64 m;
  GoStack stack;
} GoSearch;

static long
try_tls_word (__u64 index, void *data)
{
  GoSearch *search = data;

  search->m = go_thread_of (user_word (search->words - 8 * index));
  return search->m != 0;
}

/* The `m` that thread-local storage leads to, or 0. */
static __always_inline __u64
go_find_thread (__u64 thread_pointer)
{
  GoSearch search = { thread_pointer - 8, 0, { 0 } };

  if (may_be_pointer (thread_pointer))
    bpf_loop (GO_TLS_WORDS, try_tls_word, &search, 0);
  return search.m;
}

static long
try_goroutine (__u64 index, void *data)
{
  GoSearch *search = data;
  __u64 g = user_word (search->words + 8 * index);

  if (!may_be_pointer (g))
    return 0;
  go_read_stack (&search->stack, g);
  if (search->stack.m == search->m && search->stack.self == g && g != user_word (search->m))
    return 1;
  search->stack.low = search->stack.high = 0;
  return 0;
}

/* Sets the stack of the user's goroutine that @m runs, or an empty one. */
static __always_inline void
go_find_goroutine (__u64 m, GoStack *stack)
{
  GoSearch search = { m + 8 * GO_M_FIRST_CURG, m, { 0 } };

  bpf_loop (GO_M_N_CURGS, try_goroutine, &search, 0);
  *stack = search.stack;
}
