/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Spins in the kinds of hand-written code that libraries of ciphers and of numerics have. */
#include "spin.h"

void based_on_rax (long count);
void long_kernel (long count);

/* As in OpenSSL's AES-GCM, the tables find the frame by a register that a callee may change. */
__asm__(".text\n"
        ".type leaves_rax_alone, @function\n"
        "leaves_rax_alone:\n"
        "  .cfi_startproc\n"
        "1:\n"
        "  dec %rdi\n"
        "  jnz 1b\n"
        "  ret\n"
        "  .cfi_endproc\n"
        ".size leaves_rax_alone, . - leaves_rax_alone\n"
        ".type based_on_rax, @function\n"
        "based_on_rax:\n"
        "  .cfi_startproc\n"
        "  mov %rsp, %rax\n"
        "  .cfi_def_cfa_register %rax\n"
        "  and $-128, %rsp\n"
        "  call leaves_rax_alone\n"
        "  mov %rax, %rsp\n"
        "  .cfi_def_cfa_register %rsp\n"
        "  ret\n"
        "  .cfi_endproc\n"
        ".size based_on_rax, . - based_on_rax\n");

/* As in OpenBLAS, there are no tables, and 40,000 instructions of other loops before the return. */
__asm__(".text\n"
        ".type long_kernel, @function\n"
        "long_kernel:\n"
        "  push %rbx\n"
        "  mov %rsp, %rbx\n"
        "  sub $256, %rsp\n"
        "  and $-256, %rsp\n"
        "1:\n"
        "  dec %rdi\n"
        "  jnz 1b\n"
        "  .rept 40\n"
        "  test %rdi, %rdi\n"
        "  jz 2f\n"
        "  .rept 1000\n"
        "  addpd %xmm1, %xmm0\n"
        "  .endr\n"
        "2:\n"
        "  .endr\n"
        "  mov %rbx, %rsp\n"
        "  pop %rbx\n"
        "  ret\n"
        ".size long_kernel, . - long_kernel\n");

static KEEP void
repeat (void (*function) (long))
{
  for (long long end = thread_cpu_us () + 30000; thread_cpu_us () < end;)
    function (1000000);
}

int
main (void)
{
  repeat (based_on_rax);
  repeat (long_kernel);
  return 0;
}
