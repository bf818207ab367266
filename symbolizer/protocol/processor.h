/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How each processor's kernel hands over a thread's registers. All are known on every machine,
 * since a perf.data can come from any. Registers go by perf's numbers, from asm/perf_regs.h. */
#pragma once

#include <glib.h>

#define TACHO_MAX_REGS 33

typedef enum
{
  TACHO_ABI_NONE, /* no registers */
  TACHO_ABI_X86_32,
  TACHO_ABI_X86_64,
  TACHO_ABI_ARM_32, /* which is sampled, but not unwound */
  TACHO_ABI_ARM_64,
} TachoAbi;

typedef struct
{
  const char *name;        /* as from uname -m */
  const char *name_32_bit; /* a pattern for the same, under a 32-bit kernel; or NULL */
  TachoAbi abi_64_bit;
  TachoAbi abi_32_bit;
  guint8 sp;
  guint8 ip;

  /* The instruction pointer and all general registers: hand-written code bases its frames on any.
   */
  guint64 regs_mask;
  guint64 optional_regs_mask; /* what perf may ask for besides */

  /* The number of each word of the kernel's struct pt_regs; -1 for one that is not passed on. */
  guint n_kernel_regs;
  gint8 kernel_regs[TACHO_MAX_REGS];
  const char *thread_pointer; /* the member of its struct thread_struct that starts with that */
} TachoProcessor;

extern const TachoProcessor tacho_processor_x86;
extern const TachoProcessor tacho_processor_arm64;

/* The one that this program runs on. */
const TachoProcessor *tacho_processor_get_own (void);

const TachoProcessor *tacho_processor_for_abi (TachoAbi abi);

/* The one whose registers an event asks for, if it is either. */
const TachoProcessor *tacho_processor_for_regs (guint64 regs_mask);
