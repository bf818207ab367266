/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Spins in the kinds of hand-written code that libraries of ciphers and of numerics have. */
#include "spin.h"

void based_on_rax (long count);
void long_kernel (long count);
void without_frame (long count);
void keeps_sp_in_rcx (long count);
void loses_sp_on_one_way (long count);
void in_two_passes (long count);
void pushes_untold (long count);
void holds_return_address (long count);
void as_go_calls_c (long count);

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

#define FUNCTION(name, body)                                                                       \
  __asm__(".text; .type " #name ", @function; " #name ": " body "; .size " #name ", . - " #name)
#define LOOP "1: dec %rdi; jnz 1b; "

/* As in x264, a helper is called from an unaligned stack. */
FUNCTION (helper, LOOP "ret");
FUNCTION (without_frame, "call helper; ret");

FUNCTION (under_rcx, LOOP "ret");
FUNCTION (keeps_sp_in_rcx, "mov %rsp, %rcx; and $-64, %rsp; call under_rcx; mov %rcx, %rsp; ret");

/* As in V8's builtins, which make room for a varying number of arguments. */
FUNCTION (loses_sp_on_one_way,
          "pushq $1; pushq $1; " LOOP "jz 2f; sub %rdi, %rsp; 2: pop %rax; pop %rax; ret");

/* As in dav1d, a jump by a pointer leads on inside the frame. */
FUNCTION (in_two_passes, "pushq $0; pushq $0; pushq $0; lea 2f(%rip), %r8; " LOOP
                         "jmp *%r8; 2: add $24, %rsp; ret");

/* As in 32-bit glibc's memcpy, the tables miss a push. */
FUNCTION (pushes_untold, ".cfi_startproc; pushq $1; " LOOP "pop %rax; ret; .cfi_endproc");

/* As in vfork. */
FUNCTION (holds_return_address, "pop %rdx; " LOOP "push %rdx; ret");

/* What follows the call is also what follows the function of one of glibc's fibres. */
FUNCTION (under_go, LOOP "ret");
FUNCTION (as_go_calls_c, "push %rbx; mov %rsp, %rbx; call under_go; mov %rbx, %rsp; pop %rbx; ret");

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
  repeat (without_frame);
  repeat (keeps_sp_in_rcx);
  repeat (loses_sp_on_one_way);
  repeat (in_two_passes);
  repeat (pushes_untold);
  repeat (holds_return_address);
  repeat (as_go_calls_c);
  return 0;
}
