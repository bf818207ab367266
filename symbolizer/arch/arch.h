/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the unwinder needs to know about a processor. Each has its arch-*.c. Worker only. */
#pragma once

#include "symbolizer/arch/code.h"
#include "symbolizer/arch/rule.h"
#include "symbolizer/protocol/user-state.h"

#define TACHO_MAX_DWARF_REGS 17

/* Registers go by their DWARF numbers. */
typedef struct
{
  guint word_size;
  guint call_alignment; /* of the stack pointer before a call, where that can be relied on */
  guint n_regs;
  guint8 ip;
  guint8 sp;
  guint8 fp;
  guint8 result;
  guint8 interpreter_ip; /* where PHP's loop keeps its instruction */
  guint8 bytecode;       /* where V8's interpreter keeps its array of them */
  guint8 bytecode_offset;
  guint n_saved_regs;
  guint8 saved_regs[TACHO_MAX_SAVED_REGS];
  guint32 saved_mask;
  guint8 perf_regs[TACHO_MAX_DWARF_REGS];
  guint8 signal_slots[TACHO_MAX_DWARF_REGS]; /* in words, within the kernel's struct sigcontext */
} TachoArch;

/* NULL when tacho cannot unwind it. */
const TachoArch *tacho_arch_for_abi (TachoAbi abi);
const TachoArch *tacho_arch_for_elf (Elf *elf);

/* The rest reads machine code. */

/* Whether @elf_addr is in the code that returns from a signal handler. Sets where the saved
 * registers are, from the stack pointer. */
gboolean tacho_arch_is_signal_return (const TachoArch *arch, const TachoMachineCode *code,
                                      guint64 elf_addr, gint32 *context_offset);

/* Whether @elf_addr is where glibc's makecontext has the function of a fibre return to. */
gboolean tacho_arch_is_fibre_return (const TachoArch *arch, const TachoMachineCode *code,
                                     guint64 elf_addr);

/* Whether @elf_addr closely follows the system call that makes a thread. */
gboolean tacho_arch_follows_clone (const TachoArch *arch, const TachoMachineCode *code,
                                   guint64 elf_addr);

/* Whether a call ends at @elf_addr. Sets its target, or 0 if it is indirect. */
gboolean tacho_arch_follows_call (const TachoArch *arch, const TachoMachineCode *code,
                                  guint64 elf_addr, guint64 *target_elf_addr);

typedef enum
{
  TACHO_FLOW_ON,
  TACHO_FLOW_CALL,
  TACHO_FLOW_BRANCH,
  TACHO_FLOW_JUMP,
  TACHO_FLOW_RETURN,
  TACHO_FLOW_HALT,
  TACHO_FLOW_TRAP, /* or no instruction at all */
} TachoFlow;

/* Moves *@elf_addr past one instruction. Sets its target, or 0 if it names none. */
TachoFlow tacho_arch_read_flow (const TachoArch *arch, const TachoMachineCode *code,
                                guint64 *elf_addr, guint64 *target_elf_addr);

typedef struct
{
  char text[256];
  guint size;              /* at least 1, also where the bytes are no instruction */
  guint64 target_elf_addr; /* of a direct call or jump, else 0 */
  guint64 slot_elf_addr;   /* of the pointer, if it calls or jumps by one at a fixed place */
} TachoInstructionText;

void tacho_arch_format (const TachoArch *arch, const TachoMachineCode *code, guint64 elf_addr,
                        TachoInstructionText *result);

/* The size of the instruction at @elf_addr if it only fills space, or else 0. */
guint tacho_arch_measure_padding (const TachoArch *arch, const TachoMachineCode *code,
                                  guint64 elf_addr);

/* Follows code without unwind tables from @elf_addr to its return. Sets the kind of @rule to
 * TACHO_RULE_SCANNED if that shows where the return address is. */
void tacho_arch_scan (const TachoArch *arch, const TachoMachineCode *code, guint64 elf_addr,
                      gboolean after_call, TachoRule *rule);

/* The same, but after a jump by a pointer it goes on with the next instruction. That is usually a
 * case of a switch, or after a tail call another function, and either returns to the same place. */
void tacho_arch_scan_past_jumps (const TachoArch *arch, const TachoMachineCode *code,
                                 guint64 elf_addr, gboolean after_call, TachoRule *rule);

/* The same from a function's start to the call that ends at @return_elf_addr. */
void tacho_arch_scan_to_call (const TachoArch *arch, const TachoMachineCode *code,
                              guint64 start_elf_addr, guint64 return_elf_addr, TachoRule *rule);
