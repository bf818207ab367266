/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#ifdef __x86_64__
#define CHANGE_PRESERVED_REGISTERS() __asm__ volatile("" ::: "rbx", "r12", "r13", "r14", "r15")
#else
#define CHANGE_PRESERVED_REGISTERS() __asm__ volatile("" ::: "ebx", "esi", "edi")
#endif

#define CLEAR_FRAME_POINTER() __asm__ volatile("xor %%ebp, %%ebp" ::: "rbp")

/* Sends SIGTRAP without a call. */
#define RAISE_TRAP() __asm__ volatile("int3" ::: "memory")

/* Each calls the function in its first argument, on the stack in its second. */
#define CALL_ON_STACK                                                                              \
  "push %rbp; .cfi_def_cfa_offset 16; .cfi_offset %rbp, -16; mov %rsp, %rbp; "                     \
  ".cfi_def_cfa_register %rbp; mov %rsi, %rsp; call *%rdi; leave; .cfi_def_cfa %rsp, 8; ret"
#define CALL_AS_TASK                                                                               \
  ".cfi_return_column %rbp; .cfi_undefined %rip; .cfi_undefined %rbp; mov %rsi, %rsp; "            \
  "xor %ebp, %ebp; call *%rdi; ud2"

/* The parts of generated code. */
#define COUNT_DOWN "\xb9\x00\x00\x04\x00\xff\xc9\x75\xfc" /* mov $0x40000,%ecx; dec %ecx; jnz */
#define ENTER "\x55\x48\x89\xe5"                          /* push %rbp; mov %rsp,%rbp */
#define RESERVE "\x48\x83\xec\x40"                        /* sub $64,%rsp */
#define LEAVE "\xc9"
#define ALIGN "\x48\x83\xec\x08"   /* sub $8,%rsp */
#define UNALIGN "\x48\x83\xc4\x08" /* add $8,%rsp */
#define CALL_FIRST "\xff\xd7"      /* call *%rdi */
#define RETURN "\xc3"

/* Clears the frame pointer and the frame, so that nothing leads to the caller. */
#define HIDE "\x55\x31\xed\x6a\x00\x6a\x00" /* push %rbp; xor %ebp,%ebp; push $0; push $0 */
#define UNHIDE "\x58\x58\x5d"               /* pop %rax; pop %rax; pop %rbp */

/* Writes MARK to a page, with both in the registers that perf calls so. */
#define MARK_REG PERF_REG_X86_AX
#define PAGE_REG PERF_REG_X86_DX
#define STORE_MARK(page) __asm__ volatile("movq %0, (%1)" : : "a"(MARK), "d"(page) : "memory")

/* Of a ucontext_t. */
#define SAVED_REGS(context) ((context).uc_mcontext.gregs)
