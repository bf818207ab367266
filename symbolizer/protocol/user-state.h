/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a sample knows about a thread's user side: all that an unwinder gets. */
#pragma once

#include "capture/stack-limits.h"
#include "symbolizer/protocol/processor.h"

#define TACHO_MAX_USER_FRAMES 32768
#define TACHO_MAX_STACK_COPIES 8

/* Pages that were not resident read as zeroes. */
typedef struct
{
  guint64 runtime_addr;
  const guint8 *bytes;
  guint32 size;
  gboolean hit_limit; /* it ends because no more was allowed, not at a fault or the stack's top */
} TachoStackCopy;

/* The inside of one huge frame, such as rustc's of 528 KiB, which unwinding never reads. A sampler
 * may leave it out while the return address above it is still this one, and that below it is near.
 */
typedef struct
{
  guint64 below_runtime_addr; /* of the return address into that frame's function */
  guint64 below;
  guint64 above_runtime_addr; /* of that function's own return address; 0 for no gap */
  guint64 above;              /* 0 if it lay past the copy */
} TachoStackGap;

typedef struct
{
  TachoAbi abi;
  gboolean lacked_room;         /* the ring took only the innermost part of the first copy */
  guint64 regs_mask;            /* a bit for each valid register */
  guint64 regs[TACHO_MAX_REGS]; /* indexed by perf's register number, as in asm/perf_regs.h */
  guint64 signature_mask;       /* the bits of a return address that may hold a signature */

  /* The first holds the stack pointer and may start below it, in the red zone. The others are the
   * stacks that it was entered from: under a handler on an alternate stack, on either side of a
   * switch in Go, and those that it may have a link to. They can overlap. */
  TachoStackCopy copies[TACHO_MAX_STACK_COPIES];
  guint n_copies;
  gboolean has_gap; /* the first two copies are one stack, around a TachoStackGap */

  /* The kernel's own walk of the frame pointers, leaf first, if it made one. Without registers
   * it is taken as it is, up to the first address that is in no mapping. */
  const guint64 *chain;
  guint n_chain;
  gboolean chain_is_cut; /* an imported file is known to lack the rest */

  /* The event was precise: the instruction pointer is that of the instruction that caused it, but
   * the other registers and the stack are from after that. */
  gboolean is_past_ip;
  gboolean has_tops; /* a copy that did not hit the limit ends at its stack's top */

  /* See languages.h. It is empty if the sampler knew of no interpreter in the process. */
  const guint8 *language_stack;
  guint32 language_stack_size;
  gboolean reads_languages; /* the sampler could, if it knew of one */
} TachoUserState;

static inline guint64
tacho_user_state_get_sp (const TachoUserState *state)
{
  return state->regs[tacho_processor_for_abi (state->abi)->sp];
}

/* Whether it is of a thread that the kernel runs for a process, as for io_uring or vhost. */
gboolean tacho_user_state_is_kernel_worker (const TachoUserState *state);

/* Packed, a state is one run of bytes without pointers, which must be aligned to 8. */
gsize tacho_user_state_get_packed_size (const TachoUserState *state);

/* After either, @state points into @packed. */
void tacho_user_state_pack (TachoUserState *state, guint8 *packed);
void tacho_user_state_unpack (TachoUserState *state, const guint8 *packed);
