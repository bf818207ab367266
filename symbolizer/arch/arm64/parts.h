/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the files for arm64 share. The encodings are those of the A64 instruction set, in Arm's
 * Architecture Reference Manual. Worker only. */
#pragma once

#include "symbolizer/arch/arch.h"

#define TACHO_ARM64_SIZE G_GUINT64_CONSTANT (4) /* of every instruction */
#define TACHO_ARM64_SVC 0xd4000001

enum
{
  TACHO_ARM64_FP = 29,
  TACHO_ARM64_LINK = 30,
  TACHO_ARM64_SP = 31, /* in most instructions, that number means zero */
  TACHO_ARM64_IP = 32,
};

/* @count bits of @word, from @lowest on. */
static inline guint32
tacho_arm64_bits (guint32 word, guint lowest, guint count)
{
  return word >> lowest & ((1U << count) - 1);
}

static inline gint64
tacho_arm64_signed_bits (guint32 word, guint lowest, guint count)
{
  gint64 sign = (gint64) 1 << (count - 1);

  return ((gint64) tacho_arm64_bits (word, lowest, count) ^ sign) - sign;
}

/* nop, bti, paciasp and their kind, which change nothing but a signature. */
static inline gboolean
tacho_arm64_is_hint (guint32 word)
{
  return (word & 0xfffff01f) == 0xd503201f;
}

static inline gboolean
tacho_arm64_is_adrp (guint32 word)
{
  return (word & 0x9f000000) == 0x90000000;
}

/* add x29, sp, NUMBER */
static inline gboolean
tacho_arm64_sets_fp (guint32 word)
{
  return (word & 0xff8003ff) == 0x910003fd;
}

/* The instruction at @elf_addr. Where there is none it gives 0, which is an undefined one. */
guint32 tacho_arm64_fetch (const TachoMachineCode *code, guint64 elf_addr);

/* Sets the target of @word at @elf_addr, or 0 if it names none. */
TachoFlow tacho_arm64_get_flow (guint32 word, guint64 elf_addr, guint64 *target_elf_addr);

/* The address that `adrp` at @elf_addr and the 64-bit `ldr` after it load from, or 0. */
guint64 tacho_arm64_find_loaded_slot (const TachoMachineCode *code, guint64 elf_addr);

/* Whether the system call @number is made within the few instructions before @elf_addr. */
gboolean tacho_arm64_follows_system_call (const TachoMachineCode *code, guint64 elf_addr,
                                          guint number, guint n_instructions);

/* Runs @word, whose flow is TACHO_FLOW_ON. */
void tacho_arm64_execute (TachoScan *scan, TachoScanPath *path, guint32 word);

void tacho_arm64_load_capstone (void);

/* The members of TachoArch that have files of their own. */
gboolean tacho_arm64_format (const TachoArch *arch, const TachoMachineCode *code, guint64 elf_addr,
                             TachoInstructionText *result);
void tacho_arm64_amend_rule (const TachoArch *arch, const TachoMachineCode *code,
                             const TachoFde *function, guint64 next_elf_addr, gboolean in_call,
                             TachoRule *rule);
gboolean tacho_arm64_follow (TachoScan *scan, TachoScanPath *path);
extern const TachoPltKind tacho_arm64_plt;

enum
{
  TACHO_ARM64_SYS_EXIT = 93,
  TACHO_ARM64_SYS_SIGRETURN = 139,
  TACHO_ARM64_SYS_CLONE = 220,
  TACHO_ARM64_SYS_CLONE3 = 435,
};
