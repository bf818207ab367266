/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One step out of a frame of HotSpot's, and the parts of it that all processors share. A frame ends
 * with the caller's frame pointer and the return address. Worker only. */
#pragma once

#include "symbolizer/runtimes/hotspot/blobs.h"

#define TACHO_JVM_WORD sizeof (guint64)
#define TACHO_JVM_MAX_LOCALS_SIZE (65536 * TACHO_JVM_WORD)

/* An interpreted frame, in words below the frame pointer. The rest differs between processors. */
#define TACHO_JVM_SLOT_CALLER_SP 1
#define TACHO_JVM_SLOT_LAST_SP 2 /* 0 unless it has called a method */
#define TACHO_JVM_SLOT_METHOD 3

typedef struct
{
  TachoJvm *jvm;
  TachoWalk *walk;
  TachoRegs *regs;
  guint64 ip, sp, fp;
  TachoEnd end; /* if no candidate counts */

  /* Of the blob that holds @ip. */
  guint64 blob_start, blob_size;
  guint32 frame_size;
  gboolean is_java;     /* so only Java can have called it */
  gboolean is_recorded; /* the JVM has a record of a call that returns to @ip */
} TachoJvmStep;

/* These three give 0 for what is not known. */
static inline guint64
tacho_jvm_get_reg (const TachoJvmStep *self, guint reg)
{
  return tacho_regs_has (self->regs, reg) ? self->regs->values[reg] : 0;
}

static inline guint64
tacho_jvm_read_stack (const TachoJvmStep *self, guint64 runtime_addr)
{
  guint64 word = 0;

  tacho_walk_read (self->walk, runtime_addr, &word);
  return word;
}

static inline guint64
tacho_jvm_read_slot (const TachoJvmStep *self, guint slot)
{
  guint64 runtime_addr = self->fp - slot * TACHO_JVM_WORD;

  return runtime_addr >= self->sp ? tacho_jvm_read_stack (self, runtime_addr) : 0;
}

/* The interpreter never changes, but adapters are made all the time. */
static inline const TachoCodePage *
tacho_jvm_get_code (const TachoJvmStep *self, guint64 runtime_addr)
{
  return tacho_memory_get_page (
      self->jvm->memory, runtime_addr,
      tacho_jvm_is_interpreter (self->jvm, self->ip) ? G_MININT64 : self->walk->time_ns);
}

gboolean tacho_jvm_can_return_to (const TachoJvmStep *self, guint64 ip);

/* Each sets the registers to the caller's, if it can be one. The second is for a frame that ends at
 * @end. */
gboolean tacho_jvm_try_caller (TachoJvmStep *self, guint64 ip, guint64 sp, guint64 fp);
gboolean tacho_jvm_try_frame (TachoJvmStep *self, guint64 end, guint64 sp);

/* These add frames to the walk, and return FALSE if there is no room. */
gboolean tacho_jvm_push_stub (TachoJvmStep *self, const char *name);
gboolean tacho_jvm_push_interpreted (TachoJvmStep *self, guint64 method_addr,
                                     guint64 bytecode_addr);
gboolean tacho_jvm_push_blob (TachoJvmStep *self, TachoJvmBlob *blob);

/* The `step_own` of the runtime. */
TachoEnd tacho_jvm_step (TachoJvm *jvm, TachoWalk *walk, TachoRegs *regs);

/* What differs between processors. Each function adds the frame's methods, and steps out of it. */
struct TachoJvmStepper
{
  const TachoArch *arch;
  guint first_version, last_version; /* of Java */
  TachoEnd (*step_interpreted) (TachoJvmStep *self);
  TachoEnd (*step_blob) (TachoJvmStep *self, TachoJvmBlob *blob);
};

extern const TachoJvmStepper tacho_jvm_x86_stepper;
extern const TachoJvmStepper tacho_jvm_arm64_stepper;
