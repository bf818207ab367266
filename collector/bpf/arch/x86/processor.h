/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the BPF programs know of x86-64. Each processor's file has the same names. */
#pragma once

#include "collector/bpf/memory.h"

#include <asm/ptrace.h>

#define RED_ZONE 128 /* the bytes below the stack pointer that a function may use */
#define USER_ADDRESS_BITS 47
#define CALL_SIZE 8 /* the bytes that a call pushes */
#define MUSL_TID 48 /* from the thread pointer */

#define WITHOUT_SIGNATURE(address) (address) /* for programs that lack the kernel's mask */

/* In words of struct pt_regs: those that a call preserves, and those that it may change. */
#define FIRST_PRESERVED_REG 0
#define N_PRESERVED_REGS 6
#define FIRST_SCRATCH_REG 6
#define N_SCRATCH_REGS 9

#define GO_FIRST_TLS_OFFSET (-8) /* from the thread pointer, to where Go may keep its `g` */
#define GO_TLS_STEP (-8)
#define GO_CALLBACK_SAVED_SP 0 /* in the frame of runtime.cgocallback */
#define GO_M_SIZE 1024

#define MAX_SIGNAL_FRAME (16 * 1024)
#define USER_CS_32 0x23
#define USER_SS 0x2b

/* A 64-bit signal frame's ucontext, in bytes. The floating-point state follows it, aligned. */
#define UCONTEXT_STACK_START 16
#define UCONTEXT_SP 160
#define UCONTEXT_FP_STATE 224
#define UCONTEXT_SIZE 448
#define FP_STATE_ALIGNMENT 64

typedef struct pt_regs Regs;

#define REG_IP(regs) ((regs)->rip)
#define REG_SP(regs) ((regs)->rsp)
#define REG_FP(regs) ((regs)->rbp)
#define REG_GO_G(regs) ((regs)->r14)
#define REG_PHP_IP(regs) ((regs)->r15)
#define REG_V8_CALLEE(regs) ((regs)->rdi)
#define IS_IN_KERNEL(regs) (((regs)->cs & 3) == 0)

/* These two are for the registers that a task has saved on entering the kernel. */
#define IS_32_BIT(regs) (FIELD (__u16, regs, offsetof (Regs, cs)) == USER_CS_32)
#define IS_IN_SYSTEM_CALL(regs) ((regs)->orig_rax != ~0ULL)

/* Whether @id is what pthread_self gives the thread. The kernel clears @tid_addr when that ends. */
static __always_inline bool
is_thread_id (__u64 id, __u64 thread_pointer, __u64 tid_addr)
{
  return id == thread_pointer;
}

/* Whether @address can be in the C library's descriptor of a thread that it has started. */
static __always_inline bool
is_in_descriptor (__u64 address, __u64 thread_pointer)
{
  return address - thread_pointer < PAGE_SIZE;
}

/* The return address of a function that has no frame. @regs_addr is that of its Regs. */
static __always_inline __u64
find_leaf_return (__u64 regs_addr, __u64 sp)
{
  return user_word (sp);
}

/* Whether Go has started the thread without C's help. Its thread pointer is then inside its `m`. */
static __always_inline bool
is_go_own_thread (__u64 m, __u64 thread_pointer, __u64 tid_addr)
{
  return thread_pointer - m < GO_M_SIZE;
}

/* Whether Go would also keep its `g` in a thread-local word. */
static __always_inline bool
has_go_tls (__u64 tid_addr)
{
  return true;
}

/* Assembly and C need not keep @g_reg. */
static __always_inline __u64
get_running_g (__u64 thread_pointer, __u64 g_reg)
{
  return user_word (thread_pointer + GO_FIRST_TLS_OFFSET);
}

/* Whether a thread can be Go's at all. A 32-bit one has no thread pointer here. */
static __always_inline bool
may_run_go (__u64 thread_pointer)
{
  return thread_pointer != 0;
}

/* Whether the eight bytes of @code end in a direct call, or in an indirect one of any length. */
static __always_inline bool
ends_in_call (__u64 code)
{
  return (code >> 24 & 0xff) == 0xe8 || (code >> 48 & 0x38ff) == 0x10ff ||
         (code >> 40 & 0x38ff) == 0x10ff || (code >> 32 & 0x38ff) == 0x10ff ||
         (code >> 16 & 0x38ff) == 0x10ff;
}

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
  read_user (&context, sizeof context, address);
  if ((__u16) context.cs != USER_CS_32 || (__u16) context.ss != USER_SS)
    return 0;
  search->sp = context.sp;
  return 1;
}

/* The stack pointer that the outermost signal on the alternate stack interrupted, or 0. Its frame
 * lies below floating-point state whose size depends on the processor. */
static __always_inline __u64
find_interrupted_sp (__u64 altstack_start, __u64 altstack_size, bool is_32_bit)
{
  SignalSearch search = { altstack_start, altstack_start + altstack_size, 0 };

  if (is_32_bit)
    bpf_loop (MAX_SIGNAL_FRAME / 4, try_signal_frame_32, &search, 0);
  else
    bpf_loop (MAX_SIGNAL_FRAME / FP_STATE_ALIGNMENT, try_signal_frame_64, &search, 0);
  return search.sp;
}
