/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Spins in assembly whose frame has a size that its code does not show. -DCFI describes the frame,
 * and -DFRAME_POINTER links it. With an argument it runs a copy in anonymous memory, as a JIT. */
#include "spin.h"

#include <string.h>
#include <sys/mman.h>

#ifdef CFI
#define DIRECTIVE(text) ".cfi_" text "\n"
#else
#define DIRECTIVE(text)
#endif

#ifdef FRAME_POINTER
#define SET_RBP "mov %rsp, %rbp\n"
#else
#define SET_RBP "xor %ebp, %ebp\n"
#endif

/* clang-format off */
__asm__(".text; .type hides_frame, @function; hides_frame:\n" DIRECTIVE ("startproc")
        "push %rbp\n" DIRECTIVE ("def_cfa_offset 16") DIRECTIVE ("offset %rbp, -16")
        SET_RBP
        "sub (%rsi), %rsp\n" DIRECTIVE ("def_cfa_offset 80")
        "1: dec %rdi; jnz 1b\n"
        "add (%rsi), %rsp\n" DIRECTIVE ("def_cfa_offset 16")
        "pop %rbp\n" DIRECTIVE ("def_cfa_offset 8")
        "ret\n" DIRECTIVE ("endproc")
        "end_of_code: .size hides_frame, . - hides_frame\n");
/* clang-format on */
extern const char hides_frame[], end_of_code[];

static long room = 64;

static KEEP void
work (const void *code)
{
  for (long long end = thread_cpu_us () + 300000; thread_cpu_us () < end;)
    ((void (*) (long, long *)) code) (1000000, &room);
}

int
main (int argc, char **argv)
{
  void *page = mmap (NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANON, -1, 0);

  work (argc > 1 ? memcpy (page, hides_frame, (size_t) (end_of_code - hides_frame)) : hides_frame);
  return 0;
}
