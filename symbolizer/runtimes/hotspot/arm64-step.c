/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Steps through HotSpot's frames on arm64. An interpreted frame hangs on the frame pointer, and a
 * compiled one has a fixed size at its calls. Everywhere else the code is followed. */
#include "symbolizer/runtimes/hotspot/arm64-follow.h"

#define WORD TACHO_JVM_WORD
#define SIZE TACHO_ARM64_SIZE

/* These slots and instructions were checked in the source of this version only. */
#define VERSION 17
#define SLOT_LOCALS 8
#define SLOT_BYTECODE 9

#define LOAD_LAST_SP 0xf85f03b4      /* ldur x20, [x29, #-16] */
#define LOAD_LOCALS 0xf85c03b8       /* ldur x24, [x29, #-64] */
#define LOAD_BOTH 0xa97be3b6         /* ldp x22, x24, [x29, #-72] */
#define STORE_LAST_SP 0xf81f03b4     /* stur x20, [x29, #-16] */
#define POP_RECORD 0xa8c17bfd        /* ldp x29, x30, [sp], #16 */
#define RESTORE_SP 0x927cee9f        /* and sp, x20, #-16 */
#define RESTORE_NATIVE_SP 0x9100029f /* mov sp, x20 */

#define RETURN_LENGTH 3 /* in instructions, from a return to LOAD_LOCALS */
#define CALL_LENGTH 2   /* from STORE_LAST_SP to the jump */

/* Whether @word is this instruction, or one of so many before or after it. */
static gboolean
is_near (const TachoJvmStep *self, guint32 word, guint n_before, guint n_after)
{
  for (guint i = 0; i <= n_before + n_after; i++)
    if (tacho_jvm_arm64_fetch (self, self->ip - n_before * SIZE + i * SIZE) == word)
      return TRUE;
  return FALSE;
}

/* Whether the frame is back from a call, and the interpreter's registers are yet to be restored.
 * The assembler joins two of those loads, unless the processor is slow at unaligned ones. */
static gboolean
is_returned_to (const TachoJvmStep *self)
{
  if (self->regs->in_call)
    return is_near (self, LOAD_LAST_SP, 0, 0);
  return is_near (self, LOAD_BOTH, 0, RETURN_LENGTH - 1) ||
         is_near (self, LOAD_LOCALS, 0, RETURN_LENGTH);
}

/* Whether the register is known to hold something else than the slot. */
static gboolean
differs (const TachoJvmStep *self, guint reg, guint slot)
{
  return tacho_regs_has (self->regs, reg) &&
         self->regs->values[reg] != tacho_jvm_read_slot (self, slot);
}

/* Before its frame is made and after, the frame pointer is the caller's. Compiled code can have
 * left anything there, also the frame of an interpreted method further up. A call by an interface
 * borrows the register of the locals, once it has saved the bytecode pointer. */
static gboolean
is_running_in_frame (const TachoJvmStep *self)
{
  guint64 locals = tacho_jvm_read_slot (self, SLOT_LOCALS);

  if (locals == 0 || locals - self->fp > TACHO_JVM_MAX_LOCALS_SIZE ||
      (differs (self, TACHO_JVM_ARM64_LOCALS, SLOT_LOCALS) &&
       (self->regs->in_call || differs (self, TACHO_JVM_ARM64_BYTECODE, SLOT_BYTECODE))))
    return FALSE;
  return tacho_jvm_read_slot (self, TACHO_JVM_SLOT_LAST_SP) == 0 ||
         is_near (self, STORE_LAST_SP, CALL_LENGTH, 0);
}

static gboolean
try_record (TachoJvmStep *self, guint64 caller_sp)
{
  guint64 end = self->fp + 2 * WORD, ip;

  if (tacho_walk_read (self->walk, end - WORD, &ip))
    return self->fp >= self->sp &&
           tacho_jvm_arm64_try_caller (self, ip, caller_sp, end,
                                       tacho_jvm_read_stack (self, self->fp));
  self->end = tacho_walk_explain (self->walk, self->regs, end - WORD);
  return FALSE;
}

/* For the last instruction that makes the frame, and the last that takes it down, the frame pointer
 * leads to the caller but the slots cannot be used. */
static gboolean
step_between_frames (TachoJvmStep *self)
{
  guint32 word = tacho_jvm_arm64_fetch (self, self->ip);
  guint32 next = tacho_jvm_arm64_fetch (self, self->ip + SIZE);

  if (word == TACHO_JVM_ARM64_STORE_CALLER_SP)
    return try_record (self, tacho_jvm_get_reg (self, TACHO_JVM_ARM64_CALLER_SP));
  if (word == POP_RECORD && (next == RESTORE_SP || next == RESTORE_NATIVE_SP))
    return try_record (self, tacho_jvm_get_reg (self, TACHO_JVM_ARM64_OPERANDS));
  return tacho_jvm_arm64_follow (self, TACHO_JVM_CODE_INTERPRETER);
}

/* While the JVM fills the frames that replace a deoptimised one, their slots hold what was on the
 * stack before. They return to code that no call precedes. */
static gboolean
is_unfilled (const TachoJvmStep *self)
{
  guint64 target;

  return self->regs->in_call && tacho_arm64_get_flow (tacho_jvm_arm64_fetch (self, self->ip - SIZE),
                                                      self->ip - SIZE, &target) != TACHO_FLOW_CALL;
}

static TachoEnd
step_interpreted (TachoJvmStep *self)
{
  gboolean is_back = is_returned_to (self);
  guint64 method = tacho_jvm_read_slot (self, TACHO_JVM_SLOT_METHOD), word;
  guint64 bytecode = !is_back && tacho_regs_has (self->regs, TACHO_JVM_ARM64_BYTECODE)
                         ? self->regs->values[TACHO_JVM_ARM64_BYTECODE]
                         : tacho_jvm_read_slot (self, SLOT_BYTECODE);

  self->is_java = TRUE;
  if (!is_back && is_unfilled (self))
    method = 0;
  else if (!is_back &&
           (!is_running_in_frame (self) || is_near (self, TACHO_JVM_ARM64_STORE_CALLER_SP, 0, 0)))
    {
      if (!tacho_jvm_push_stub (self, "Interpreter"))
        return TACHO_END_TOO_DEEP;
      if (step_between_frames (self))
        return TACHO_STEPPED;
      return self->fp > self->sp && !tacho_walk_read (self->walk, self->fp, &word)
                 ? tacho_walk_explain (self->walk, self->regs, self->fp)
                 : self->end;
    }
  if (!tacho_jvm_push_interpreted (self, method, bytecode))
    return TACHO_END_TOO_DEEP;
  return try_record (self, tacho_jvm_read_slot (self, TACHO_JVM_SLOT_CALLER_SP)) ? TACHO_STEPPED
                                                                                 : self->end;
}

static gboolean
is_named (const TachoJvmBlob *blob, const char *const *names)
{
  return !blob->is_method && g_strv_contains (names, blob->method->function.name);
}

/* A method without a frame links a method handle. */
static TachoJvmCodeKind
get_kind (const TachoJvmBlob *blob)
{
  static const char *const links[] = { "I2C/C2I adapters", "vtable chunks", "InlineCacheBuffer",
                                       "MethodHandles adapters", NULL };

  if (blob->is_method)
    return blob->frame_size != 0 ? TACHO_JVM_CODE_METHOD : TACHO_JVM_CODE_LINK;
  return is_named (blob, links) ? TACHO_JVM_CODE_LINK : TACHO_JVM_CODE_STUB;
}

/* These get their return address late, or rebuild the stack. Their frames are right only at calls.
 */
static gboolean
rewrites_frames (const TachoJvmBlob *blob)
{
  static const char *const names[] = { "SafepointBlob", "DeoptimizationBlob", "UncommonTrapBlob",
                                       NULL };

  return is_named (blob, names);
}

static gboolean
try_fixed_frame (TachoJvmStep *self)
{
  guint64 end = self->sp + self->frame_size;

  return self->frame_size != 0 && !self->regs->is_sp_low && tacho_jvm_try_frame (self, end, end);
}

static TachoEnd
step_blob (TachoJvmStep *self, TachoJvmBlob *blob)
{
  TachoJvmCodeKind kind = get_kind (blob);
  guint64 link = tacho_jvm_get_reg (self, TACHO_ARM64_LINK);
  gboolean is_rewriting = rewrites_frames (blob), has_stepped;

  /* A call to the interpreter or to far code passes through a stub that lies in its caller's blob.
   * The sample is then one of that call. */
  if (kind == TACHO_JVM_CODE_METHOD && !self->regs->in_call && self->ip >= blob->stubs_start &&
      link - blob->start < blob->size)
    {
      tacho_walk_return_to (self->walk, self->regs, link, 0, self->sp);
      return tacho_jvm_step (self->jvm, self->walk, self->regs);
    }
  if (!tacho_jvm_push_blob (self, blob))
    return TACHO_END_TOO_DEEP;

  if (self->ip == self->jvm->call_stub_return)
    {
      self->regs->valid = 0;
      has_stepped = tacho_jvm_try_frame (self, self->fp + 2 * WORD, self->fp + 2 * WORD);
    }
  else if (self->is_recorded)
    has_stepped = try_fixed_frame (self);
  else if (is_rewriting)
    has_stepped =
        self->regs->in_call && (tacho_jvm_arm64_follow (self, kind) || try_fixed_frame (self));
  else
    has_stepped = tacho_jvm_arm64_follow (self, kind);
  return has_stepped ? TACHO_STEPPED : self->end;
}

const TachoJvmStepper tacho_jvm_arm64_stepper = {
  &tacho_arch_arm64, VERSION, VERSION, step_interpreted, step_blob,
};
