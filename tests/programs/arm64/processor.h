/* SPDX-License-Identifier: GPL-2.0-or-later */
/* x86's file explains the names. */
#pragma once

#include <unistd.h>

#define CHANGE_PRESERVED_REGISTERS() __asm__ volatile("" ::: "x19", "x20", "x21", "x22", "x28")
#define CLEAR_FRAME_POINTER() __asm__ volatile("mov x29, 0" ::: "x29")

/* A breakpoint would run again after its handler, so this is the system call kill. */
#define RAISE_TRAP()                                                                               \
  __asm__ volatile("mov x0, %0; mov x1, 5; mov x8, 129; svc 0" ::"r"((long) getpid ())             \
                   : "x0", "x1", "x8", "memory")

#define CALL_ON_STACK                                                                              \
  "stp x29, x30, [sp, -16]!; .cfi_def_cfa_offset 16; .cfi_offset x29, -16; "                       \
  ".cfi_offset x30, -8; mov x29, sp; .cfi_def_cfa_register x29; mov sp, x1; blr x0; "              \
  "mov sp, x29; ldp x29, x30, [sp], 16; .cfi_def_cfa sp, 0; .cfi_restore x29; "                    \
  ".cfi_restore x30; ret"
#define CALL_AS_TASK ".cfi_undefined x30; mov sp, x1; mov x29, 0; blr x0; brk 0"

/* mov w9, 0x40000; 1: subs w9, w9, 1; b.ne 1b */
#define COUNT_DOWN "\x89\x00\xa0\x52\x29\x05\x00\x71\xe1\xff\xff\x54"

/* stp x29, x30, [sp, -16]!; mov x29, sp */
#define ENTER "\xfd\x7b\xbf\xa9\xfd\x03\x00\x91"

/* sub sp, sp, 64 */
#define RESERVE "\xff\x03\x01\xd1"

/* mov sp, x29; ldp x29, x30, [sp], 16 */
#define LEAVE "\xbf\x03\x00\x91\xfd\x7b\xc1\xa8"

/* str x30, [sp, -16]! */
#define ALIGN "\xfe\x0f\x1f\xf8"

/* ldr x30, [sp], 16 */
#define UNALIGN "\xfe\x07\x41\xf8"

/* blr x0 */
#define CALL_FIRST "\x00\x00\x3f\xd6"

/* ret */
#define RETURN "\xc0\x03\x5f\xd6"

/* stp x29, x30, [sp, -32]!; mov x29, 0; mov x30, 0 */
#define HIDE "\xfd\x7b\xbe\xa9\x1d\x00\x80\xd2\x1e\x00\x80\xd2"

/* ldp x29, x30, [sp], 32 */
#define UNHIDE "\xfd\x7b\xc2\xa8"

#define MARK_REG PERF_REG_ARM64_X0
#define PAGE_REG PERF_REG_ARM64_X1
#define STORE_MARK(page)                                                                           \
  __asm__ volatile("mov x0, %0; mov x1, %1; str x0, [x1]; mov x0, #0"                              \
                   :                                                                               \
                   : "r"(MARK), "r"(page)                                                          \
                   : "x0", "x1", "memory")

#define SAVED_REGS(context) (&(context).uc_mcontext.fault_address + 1)
