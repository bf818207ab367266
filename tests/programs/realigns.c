/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Spins in assembly with no tables that aligns its stack, and takes the old pointer back from the
 * frame. The frame pointer then points at no frame. */
#include "spin.h"

void aligned_loop (long count);

__asm__(".text\n"
        ".type aligned_loop, @function\n"
        "aligned_loop:\n"
        "  push %rbp\n"
        "  mov %rsp, %rax\n"
        "  sub $8, %rsp\n"
        "  and $-64, %rsp\n"
        "  mov %rax, (%rsp)\n"
        "  mov %rsp, %rbp\n"
        "  sub $256, %rsp\n"
        "1:\n"
        "  dec %rdi\n"
        "  jnz 1b\n"
        "  mov %rbp, %rsp\n"
        "  pop %rsp\n"
        "  pop %rbp\n"
        "  ret\n"
        ".size aligned_loop, . - aligned_loop\n");

static KEEP void
enter (void)
{
  while (thread_cpu_us () < 50000)
    aligned_loop (1000000);
}

int
main (void)
{
  enter ();
  return 0;
}
