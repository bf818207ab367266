/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Passes once through the kinds of hand-written code that ciphers, codecs and numerics have. */
#include "../spin.h"

#define FUNCTION(name, body)                                                                       \
  void name (void);                                                                                \
  __asm__(".text; .type " #name ", %function; " #name ": " body "; .size " #name ", . - " #name)
#define WORK "add x1, x1, 1; eor x2, x2, x1; "
#define WITH_TABLES(body) ".cfi_startproc; " body "; .cfi_endproc"

FUNCTION (helper, WORK "ret");
FUNCTION (helper_with_tables, WITH_TABLES (WORK "ret"));

/* The tables find the frame by a register that a callee may change. */
FUNCTION (based_on_x9,
          WITH_TABLES ("str x30, [sp, -16]!; .cfi_def_cfa_offset 16; .cfi_offset x30, -16; "
                       "mov x9, sp; .cfi_def_cfa_register x9; and sp, x9, -128; "
                       "bl helper_with_tables; mov sp, x9; .cfi_def_cfa_register sp; "
                       "ldr x30, [sp], 16; .cfi_restore x30; .cfi_def_cfa_offset 0; ret"));

/* As in OpenBLAS, there are no tables, and 40,000 instructions of other loops before the return. */
FUNCTION (long_kernel,
          "sub sp, sp, 176; stp d8, d9, [sp]; stp x19, x20, [sp, 16]; mov x0, 0; " WORK
          ".rept 40\n cbz x0, 2f\n .rept 1000\n fadd d0, d0, d1\n .endr\n 2:\n .endr\n "
          "ldp d8, d9, [sp]; ldp x19, x20, [sp, 16]; add sp, sp, 176; ret");

/* As in dav1d, the return address waits in another register while helpers run. */
FUNCTION (holds_link, "mov x15, x30; bl helper; " WORK "ret x15");

/* As in glibc's rawmemchr, and the tables say so. */
FUNCTION (tells_of_link, WITH_TABLES (".cfi_return_column x15; .cfi_register x15, x30; "
                                      "mov x15, x30; .cfi_same_value x15; bl helper_with_tables; "
                                      "ret x15"));

/* As in x264, one instruction restores four vectors and moves the stack pointer. */
FUNCTION (pops_vectors, "sub sp, sp, 32; st1 {v8.8b - v11.8b}, [sp]; " WORK
                        "ld1 {v8.8b - v11.8b}, [sp], 32; ret");

/* As in libjpeg-turbo, the old stack pointer is kept in the aligned frame. */
FUNCTION (reloads_sp, "stp x29, x30, [sp, -16]!; mov x9, sp; sub x10, sp, 64; and sp, x10, -64; "
                      "str x9, [sp]; mov x9, 0; bl helper; ldr x9, [sp]; mov sp, x9; "
                      "ldp x29, x30, [sp], 16; ret");

/* As in dav1d, a jump by a register leads on inside the frame, after a call. */
FUNCTION (in_two_passes, "str x30, [sp, -32]!; bl helper; adr x17, 2f; " WORK "br x17; 2: " WORK
                         "ldr x30, [sp], 32; ret");

/* The size of the frame is too large for one instruction. */
FUNCTION (sized_by_register, "mov x12, 4112; sub sp, sp, x12; str x30, [sp]; bl helper; "
                             "ldr x30, [sp]; mov x12, 4112; add sp, sp, x12; ret");

/* As in glibc's _dl_tlsdesc_dynamic, the frame is taken down in two parts with a jump between. */
FUNCTION (ends_in_two_parts,
          WITH_TABLES ("sub sp, sp, 32; .cfi_def_cfa_offset 32; b 2f; "
                       "1: .cfi_remember_state; add sp, sp, 32; .cfi_def_cfa_offset 0; ret; "
                       "2: .cfi_restore_state; str x30, [sp, -16]!; .cfi_def_cfa_offset 48; "
                       ".cfi_offset x30, -48; bl helper; ldr x30, [sp], 16; .cfi_restore x30; "
                       ".cfi_def_cfa_offset 32; b 1b"));

/* As gcc makes a leaf where distributions ask for frame pointers in all functions. */
FUNCTION (leaf_with_record,
          WITH_TABLES ("stp x29, x30, [sp, -32]!; .cfi_def_cfa_offset 32; .cfi_offset x29, -32; "
                       ".cfi_offset x30, -24; mov x29, sp; " WORK "ldp x29, x30, [sp], 32; "
                       ".cfi_restore x29; .cfi_restore x30; .cfi_def_cfa_offset 0; ret"));

/* As gcc probes a large frame, in a loop. */
FUNCTION (probes_stack,
          WITH_TABLES ("sub x12, sp, 64; .cfi_def_cfa x12, 64; 1: sub sp, sp, 32; str xzr, [sp]; "
                       "cmp sp, x12; b.ne 1b; .cfi_def_cfa_register sp; str x30, [sp, 48]; "
                       ".cfi_offset x30, -16; bl helper; ldr x30, [sp, 48]; "
                       ".cfi_restore x30; add sp, sp, 64; .cfi_def_cfa_offset 0; ret"));

/* The tables miss a push. */
FUNCTION (pushes_untold,
          WITH_TABLES ("stp x19, x20, [sp, -16]!; " WORK "ldp x19, x20, [sp], 16; ret"));

/* They miss that of the link register too. */
FUNCTION (calls_untold,
          WITH_TABLES ("stp x29, x30, [sp, -16]!; bl helper; " WORK "ldp x29, x30, [sp], 16; ret"));

static KEEP void
run (void (*function) (void))
{
  function ();
  NO_TAIL_CALL ();
}

int
main (void)
{
  run (based_on_x9);
  run (long_kernel);
  run (holds_link);
  run (tells_of_link);
  run (pops_vectors);
  run (reloads_sp);
  run (in_two_passes);
  run (sized_by_register);
  run (ends_in_two_parts);
  run (leaf_with_record);
  run (probes_stack);
  run (pushes_untold);
  run (calls_untold);
  return 0;
}
