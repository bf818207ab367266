/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Spins where a function that GCC made to align its stack has popped the frame pointer, and its
 * tables still say that the old one lies where that points. x265 has many such functions. */
#include "spin.h"

void lingers (long count);

__asm__(".text\n"
        ".type lingers, @function\n"
        "lingers:\n"
        "  .cfi_startproc\n"
        "  .cfi_escape 0x10, 0x6, 0x2, 0x76, 0\n" /* rbp is saved at rbp + 0 */
        "1:\n"
        "  dec %rdi\n"
        "  jnz 1b\n"
        "  ret\n"
        "  .cfi_endproc\n"
        ".size lingers, . - lingers\n");

static KEEP void
inner (void)
{
  while (thread_cpu_us () < 100000)
    lingers (1000000);
}

static KEEP void
outer (void)
{
  inner ();
  NO_TAIL_CALL ();
}

int
main (void)
{
  outer ();
  return 0;
}
