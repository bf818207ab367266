/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the BPF programs know of arm64. x86's file explains the names. */
#pragma once

#include "collector/bpf/memory.h"

#include <asm/ptrace.h>

#define RED_ZONE 16          /* the ABI has none, but Go saves its frame pointer there */
#define USER_ADDRESS_BITS 48 /* a program gets a higher address only if it asks for one */
#define CALL_SIZE 0
#define MUSL_TID (-168)

#define WITHOUT_SIGNATURE(address) ((address) & ~(~0ULL << USER_ADDRESS_BITS))

#define FIRST_PRESERVED_REG 19
#define N_PRESERVED_REGS 11
#define FIRST_SCRATCH_REG 0
#define N_SCRATCH_REGS 9

#define GO_FIRST_TLS_OFFSET 16
#define GO_TLS_STEP 8
#define GO_CALLBACK_SAVED_SP 16

#define MODE_32_BIT 0x10
#define SYSCALL_NUMBER 280 /* in the kernel's struct pt_regs, past the part that is public */
#define MAX_DESCRIPTOR_SIZE 4096

/* A signal's frame, in bytes. Large vectors make it longer. Above it lies a frame record. */
#define MIN_SIGNAL_FRAME 4688
#define MAX_SIGNAL_FRAME (80 * 1024)
#define SIGNAL_ALIGNMENT 16
#define SIGNAL_STACK_START 144
#define SIGNAL_STACK_SIZE 160
#define SIGNAL_SP 560

typedef struct user_pt_regs Regs;

#define REG_IP(regs) ((regs)->pc)
#define REG_SP(regs) ((regs)->sp)
#define REG_FP(frame) ((frame)->regs[29])
#define REG_GO_G(frame) ((frame)->regs[28])
#define REG_PHP_IP(frame) ((frame)->regs[28])
#define REG_V8_CALLEE(frame) ((frame)->regs[1])
#define IS_IN_KERNEL(regs) (((regs)->pstate & PSR_MODE_MASK) != 0 && !IS_32_BIT (regs))

#define IS_32_BIT(regs) (((regs)->pstate & MODE_32_BIT) != 0)
#define IS_IN_SYSTEM_CALL(regs) (FIELD (__s32, regs, SYSCALL_NUMBER) != -1)

/* A thread's descriptor ends at its thread pointer. A program sets that pointer without the kernel,
 * which learns of it only when the thread next leaves the CPU. Until then, a new program is known
 * by glibc's word for the tid, which is in the descriptor too. */
static __always_inline bool
is_thread_id (__u64 id, __u64 thread_pointer, __u64 tid_addr)
{
  return id != 0 &&
         (thread_pointer - id < MAX_DESCRIPTOR_SIZE || tid_addr - id < MAX_DESCRIPTOR_SIZE);
}

static __always_inline bool
is_in_descriptor (__u64 address, __u64 thread_pointer)
{
  return thread_pointer - address < MAX_DESCRIPTOR_SIZE;
}

static __always_inline __u64
find_leaf_return (__u64 regs_addr, __u64 sp)
{
  return WITHOUT_SIGNATURE (kernel_word (regs_addr + offsetof (Regs, regs[30])));
}

/* Go asks the kernel for neither a thread pointer nor a word for the tid. */
static __always_inline bool
is_go_own_thread (__u64 m, __u64 thread_pointer, __u64 tid_addr)
{
  return tid_addr == 0;
}

static __always_inline bool
has_go_tls (__u64 tid_addr)
{
  return tid_addr != 0;
}

static __always_inline __u64
get_running_g (__u64 thread_pointer, __u64 g_reg)
{
  return g_reg;
}

static __always_inline bool
may_run_go (__u64 thread_pointer)
{
  return true;
}

/* bl, or blr with or without a signature. */
static __always_inline bool
ends_in_call (__u64 code)
{
  return code >> 58 == 0x25 || (code >> 32 & 0xfeff0000) == 0xd63f0000;
}

typedef struct
{
  __u64 altstack_start;
  __u64 altstack_size;
  __u64 sp;
} SignalSearch;

static long
try_signal_frame (__u64 index, void *data)
{
  SignalSearch *search = data;
  __u64 top = (search->altstack_start + search->altstack_size) & -SIGNAL_ALIGNMENT;
  __u64 frame = top - MIN_SIGNAL_FRAME - (index + 1) * SIGNAL_ALIGNMENT;

  if (frame < search->altstack_start)
    return 1;
  if (user_word (frame + SIGNAL_STACK_START) != search->altstack_start ||
      user_word (frame + SIGNAL_STACK_SIZE) != search->altstack_size)
    return 0;
  search->sp = user_word (frame + SIGNAL_SP);
  return 1;
}

static __always_inline __u64
find_interrupted_sp (__u64 altstack_start, __u64 altstack_size, bool is_32_bit)
{
  SignalSearch search = { altstack_start, altstack_size, 0 };

  bpf_loop (MAX_SIGNAL_FRAME / SIGNAL_ALIGNMENT, try_signal_frame, &search, 0);
  return search.sp;
}
