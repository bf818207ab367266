/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the worker needs to know about a processor. Each has a folder here. Worker only. */
#pragma once

#include "symbolizer/arch/code.h"
#include "symbolizer/arch/rule.h"
#include "symbolizer/protocol/user-state.h"

#define TACHO_MAX_DWARF_REGS 33
#define TACHO_REG_BIT(reg) (G_GUINT64_CONSTANT (1) << (reg))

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

typedef struct
{
  char text[256];
  guint size;              /* at least 1, also where the bytes are no instruction */
  guint64 target_elf_addr; /* of a direct call or jump, else 0 */
  guint64 slot_elf_addr;   /* of the pointer, if it calls or jumps by one at a fixed place */
} TachoInstructionText;

typedef struct TachoArch TachoArch;
typedef struct TachoScan TachoScan;
typedef struct TachoScanPath TachoScanPath;
typedef struct TachoPltKind TachoPltKind;

/* Registers go by their DWARF numbers. */
struct TachoArch
{
  TachoAbi abi;
  guint word_size;
  guint call_alignment; /* of the stack pointer before a call, where that can be relied on */
  guint call_size;      /* the bytes that a call pushes */
  guint n_regs;
  guint8 ip;
  guint8 sp;
  guint8 fp;
  guint8 link; /* where a call leaves the return address, if it pushes nothing; else 0 */
  guint8 result;
  guint8 interpreter_ip; /* where PHP's loop keeps its instruction */
  guint8 bytecode;       /* where V8's interpreter keeps its array of them */
  guint8 bytecode_offset;
  guint n_saved_regs;
  guint8 saved_regs[TACHO_MAX_SAVED_REGS];
  guint8 saved_fp; /* the index of the frame pointer among them */
  guint64 saved_mask;
  guint8 perf_regs[TACHO_MAX_DWARF_REGS];
  guint8 signal_slots[TACHO_MAX_DWARF_REGS]; /* in words, from the first that the kernel saves */
  guint signal_mark_offset; /* where a signal's frame has the word @signal_mark, or 0 */
  guint64 signal_mark;
  const TachoPltKind *plt;

  /* The rest reads machine code. */

  /* Whether @elf_addr is in the code that returns from a signal handler. Sets where the saved
   * registers are, from the stack pointer. */
  gboolean (*is_signal_return) (const TachoArch *arch, const TachoMachineCode *code,
                                guint64 elf_addr, gint32 *context_offset);

  /* Whether @elf_addr is where glibc's makecontext has the function of a fibre return to. */
  gboolean (*is_fibre_return) (const TachoArch *arch, const TachoMachineCode *code,
                               guint64 elf_addr);

  /* Whether @elf_addr closely follows the system call that makes a thread. */
  gboolean (*follows_clone) (const TachoArch *arch, const TachoMachineCode *code, guint64 elf_addr);

  /* Whether a call ends at @elf_addr. Sets its target, or 0 if it is indirect. */
  gboolean (*follows_call) (const TachoArch *arch, const TachoMachineCode *code, guint64 elf_addr,
                            guint64 *target_elf_addr);

  /* Moves *@elf_addr past one instruction. Sets its target, or 0 if it names none. */
  TachoFlow (*read_flow) (const TachoArch *arch, const TachoMachineCode *code, guint64 *elf_addr,
                          guint64 *target_elf_addr);

  /* Returns FALSE if the library for that is missing. */
  gboolean (*format) (const TachoArch *arch, const TachoMachineCode *code, guint64 elf_addr,
                      TachoInstructionText *result);

  /* The size of the instruction at @elf_addr if it only fills space, or else 0. */
  guint (*measure_padding) (const TachoArch *arch, const TachoMachineCode *code, guint64 elf_addr);

  /* Adds to a @rule from the tables of @function what they leave out. @next_elf_addr is the
   * instruction that runs next. */
  void (*amend_rule) (const TachoArch *arch, const TachoMachineCode *code, const TachoFde *function,
                      guint64 next_elf_addr, gboolean in_call, TachoRule *rule);

  /* For scan.c: runs @path on, and returns whether it reached a return or the goal. */
  gboolean (*follow) (TachoScan *scan, TachoScanPath *path);
};

extern const TachoArch tacho_arch_x86_32;
extern const TachoArch tacho_arch_x86_64;
extern const TachoArch tacho_arch_arm64;

/* Whether @rule has the frame pointer saved right below a link register. Such a record can lie
 * anywhere in the frame. */
static inline gboolean
tacho_arch_saves_record (const TachoArch *arch, const TachoRule *rule)
{
  return arch->link != 0 && !(rule->flags & TACHO_RULE_RETURNS_BY_REG) &&
         (rule->saved[arch->saved_fp] + 2) * (gint64) arch->word_size == -(gint64) rule->return_gap;
}

/* NULL when tacho cannot unwind it. */
const TachoArch *tacho_arch_for_abi (TachoAbi abi);
const TachoArch *tacho_arch_for_elf (Elf *elf);

/* Loads what `format` needs, which a confined worker no longer could. */
void tacho_arch_prepare_formats (void);
