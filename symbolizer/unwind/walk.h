/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One walk up a copied stack, and the parts that every kind of step is made of. Worker only. */
#pragma once

#include "symbolizer/unwind/functions.h"
#include "symbolizer/unwind/rule-cache.h"
#include "symbolizer/unwind/space.h"

#include <string.h>

/* A step returns why the walk ends, or this with the registers set to the caller's. */
#define TACHO_STEPPED TACHO_N_ENDS

typedef struct
{
  guint64 valid;    /* a bit for each */
  guint64 ip_slot;  /* where on the stack a step has found the instruction pointer, or 0 */
  gboolean in_call; /* the instruction pointer is a return address */

  /* The stack pointer may be higher. On arm64, a frame pointer does not show where its frame ends.
   */
  gboolean is_sp_low;
  guint64 values[TACHO_MAX_DWARF_REGS];
} TachoRegs;

/* Where a frame's code is. */
typedef struct
{
  const TachoLoadedMapping *region;
  TachoFrame frame;
  guint64 elf_addr; /* of @rule; it and @rule are for TACHO_FRAME_ELF only */
  TachoRule rule;
} TachoPlace;

/* What an interpreter needs to know of a frame's registers. Zeroes where they are not known. */
typedef struct
{
  guint64 runtime_addr; /* inside the instruction */
  guint64 sp;
  guint64 fp;
  guint64 interpreter_ip;
  gboolean has_tables;
} TachoFrameState;

typedef struct
{
  const TachoArch *arch;
  const TachoUserState *user;
  TachoSpace *space;
  TachoRuleCache *rules;
  gint64 time_ns;
  const TachoLoadedMapping *last_region;
  guint64 guessed_sp; /* the last one that only a frame pointer vouched for */

  TachoFrame *frames; /* room for TACHO_MAX_USER_FRAMES */
  guint n_frames;
  guint64 resume_sp; /* past a callback from C, where the goroutine left for that C code */
  TachoStackGap gap; /* of the largest frame so far, if that is huge */

  gboolean asks_generator; /* the space's generator names its own frames, as it steps out of them */
  TachoFrameState *states; /* one for each frame; NULL unless the space has an interpreter */
  guint next_language_frame; /* of the sample's, where the next search may start */
  TachoFunctions *functions;
  TachoInterpreterNews *news; /* one for each language */
} TachoWalk;

static inline gboolean
tacho_regs_has (const TachoRegs *regs, guint reg)
{
  return reg < TACHO_MAX_DWARF_REGS && (regs->valid & TACHO_REG_BIT (reg)) != 0;
}

static inline void
tacho_regs_set (TachoRegs *regs, guint reg, guint64 value)
{
  regs->values[reg] = value;
  regs->valid |= TACHO_REG_BIT (reg);
}

static inline void
tacho_regs_forget (TachoRegs *regs, guint reg)
{
  regs->valid &= ~TACHO_REG_BIT (reg);
}

/* Takes the signature off a return address. */
static inline guint64
tacho_walk_strip (const TachoWalk *self, guint64 runtime_addr)
{
  return runtime_addr & ~self->user->signature_mask;
}

/* Ends a step: @regs are those of the caller that goes on at @ip, which was found at @ip_slot. */
static inline void
tacho_walk_return_to (const TachoWalk *self, TachoRegs *regs, guint64 ip, guint64 ip_slot,
                      guint64 sp)
{
  const TachoArch *arch = self->arch;

  tacho_regs_set (regs, arch->ip, tacho_walk_strip (self, ip));
  tacho_regs_set (regs, arch->sp, sp);
  if (arch->link != 0)
    tacho_regs_forget (regs, arch->link);
  regs->ip_slot = ip_slot;
  regs->in_call = TRUE;
  regs->is_sp_low = FALSE;
}

/* Reads one word of the stack. */
static inline gboolean
tacho_walk_read (const TachoWalk *self, guint64 runtime_addr, guint64 *value)
{
  for (guint i = 0; i < self->user->n_copies; i++)
    {
      const TachoStackCopy *copy = &self->user->copies[i];
      guint64 offset = runtime_addr - copy->runtime_addr;
      guint32 narrow;

      if (offset >= copy->size || copy->size - offset < self->arch->word_size)
        continue;
      if (G_LIKELY (self->arch->word_size == sizeof *value))
        memcpy (value, copy->bytes + offset, sizeof *value);
      else
        {
          memcpy (&narrow, copy->bytes + offset, sizeof narrow);
          *value = narrow;
        }
      return TRUE;
    }
  return FALSE;
}

/* Why the frame in @regs could not read @runtime_addr. */
TachoEnd tacho_walk_explain (const TachoWalk *self, const TachoRegs *regs, guint64 runtime_addr);

/* FALSE if it is in no mapping. */
gboolean tacho_walk_locate (TachoWalk *self, guint64 runtime_addr, gboolean in_call,
                            TachoPlace *place);

/* Whether a call ends at the return address that gave @place, which is in an ELF file. Sets its
 * target, or 0 if it is indirect. */
gboolean tacho_walk_follows_call (const TachoWalk *self, const TachoPlace *place,
                                  guint64 *target_elf_addr);

/* The entry in the JIT files for @runtime_addr, or 0. */
guint32 tacho_walk_find_jit_entry (TachoWalk *self, guint64 runtime_addr);

gboolean tacho_walk_is_generators (const TachoWalk *self, const TachoFrame *frame);

/* Adds a frame to the result. FALSE if there are too many. */
gboolean tacho_walk_push (TachoWalk *self, const TachoPlace *place);

/* Whether the frame at @place has no caller. @regs may be NULL. */
gboolean tacho_walk_is_entry (const TachoWalk *self, const TachoPlace *place,
                              const TachoRegs *regs);

/* Whether a step has led to a link register and a frame pointer of 0, as a thread's first function
 * gets them. musl's entry point jumps to that function, and so leaves no frame of its own. */
gboolean tacho_walk_is_cleared (const TachoWalk *self, const TachoRegs *regs);

/* Steps by the CFA and the saved registers of @rule. Other registers keep their values: where a
 * caller's tables use one, as OpenSSL's AES-GCM does rax, it knows that its callee leaves it alone.
 */
TachoEnd tacho_walk_apply (const TachoWalk *self, const TachoRule *rule, TachoRegs *regs);

/* Steps to the frame that the frame pointer leads to, whatever that holds. */
TachoEnd tacho_walk_follow_fp (const TachoWalk *self, TachoRegs *regs);

/* The index in the kernel's chain of the return address that is saved next to @fp, or 0 unless
 * the copies show that the kernel came by there. */
guint tacho_walk_find_in_chain (const TachoWalk *self, guint64 fp);
