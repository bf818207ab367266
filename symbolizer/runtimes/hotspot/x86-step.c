/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Steps through HotSpot's frames on x86-64. An interpreted frame hangs on the frame pointer, and a
 * compiled one has a fixed size. Where a frame is being built or taken down there are several
 * candidates for its caller, and one counts only if the JVM has a call that returns there. */
#include "symbolizer/runtimes/hotspot/step.h"
#include "symbolizer/unwind/code-sites.h"
#include "symbolizer/unwind/no-tables.h"

#define WORD TACHO_JVM_WORD

/* By their DWARF numbers. */
enum
{
  RAX = 0,
  RBX = 3,
  RDI = 5,
  R11 = 11,
  R13 = 13,
  RIP = 16,
};

/* Java 8 has one word less in an interpreted frame. */
#define SLOT_BYTECODE(jvm) ((jvm)->layout.version == 8 ? 7 : 8)

#define MAX_STUB_FRAME_SIZE (16 * 1024)
#define MAX_PUSHED_SIZE 32 /* by the body of a compiled method */
#define RETURN_REACH 24
#define CODE_REACH 40
#define ADAPTER_REACH 256

static void
copy_code (const TachoJvmStep *self, guint64 start, guint8 *bytes, gsize size)
{
  for (gsize done = 0, part; done < size; done += part)
    {
      const TachoCodePage *page = tacho_jvm_get_code (self, start + done);
      gsize offset = start + done - page->runtime_addr;

      part = MIN (size - done, TACHO_CODE_PAGE_SIZE - offset);
      memcpy (bytes + done, page->bytes + offset, part);
    }
}

static gboolean
has_code (const TachoJvmStep *self, guint64 start, gsize size, const char *pattern, gsize length)
{
  guint8 bytes[CODE_REACH];

  copy_code (self, start, bytes, size);
  return memmem (bytes, size, pattern, length) != NULL;
}

static gboolean
try_top (TachoJvmStep *self)
{
  return tacho_jvm_try_caller (self, tacho_jvm_read_stack (self, self->sp), self->sp + WORD,
                               self->fp);
}

static gboolean
try_code (TachoJvmStep *self)
{
  TachoAttempt attempt;
  TachoRule rule;

  if (!tacho_code_sites_follow (self->walk, self->ip, self->regs->in_call, TRUE, &rule) ||
      !(rule.flags & TACHO_RULE_RETURNS))
    return FALSE;
  attempt = tacho_attempt_by_rule (self->walk, &rule, self->regs);
  if (attempt.end != TACHO_STEPPED || !tacho_jvm_can_return_to (self, attempt.regs.values[RIP]))
    return FALSE;
  *self->regs = attempt.regs;
  return TRUE;
}

/* On the way into the interpreter, r13 holds the caller's stack pointer. The return address moves
 * through rax while the locals are put below it. */
static gboolean
try_entry (TachoJvmStep *self)
{
  guint64 sp = self->fp == self->sp + WORD ? tacho_jvm_read_slot (self, TACHO_JVM_SLOT_CALLER_SP)
                                           : tacho_jvm_get_reg (self, R13);

  if (sp - self->sp > TACHO_JVM_MAX_LOCALS_SIZE)
    return FALSE;
  if (self->fp >= self->sp && self->fp < sp && self->fp - self->sp <= WORD)
    return tacho_jvm_try_frame (self, self->fp + 2 * WORD, sp);
  return (!self->regs->in_call &&
          tacho_jvm_try_caller (self, tacho_jvm_get_reg (self, RAX), sp, self->fp)) ||
         tacho_jvm_try_caller (self, tacho_jvm_read_stack (self, self->sp), sp, self->fp) ||
         (tacho_jvm_read_stack (self, self->sp) == self->fp &&
          tacho_jvm_try_caller (self, tacho_jvm_read_stack (self, self->sp + WORD), sp,
                                self->fp)) ||
         (tacho_jvm_is_interpreter (self->jvm, tacho_jvm_read_stack (self, sp - WORD)) &&
          tacho_jvm_try_caller (self, tacho_jvm_read_stack (self, sp - WORD), sp, self->fp));
}

/* On the way out it does `leave`, pops the return address, and takes the caller's stack pointer
 * from another register. A native method uses other registers for that. */
static gboolean
try_exit (TachoJvmStep *self)
{
  static const struct
  {
    const char *code;
    guint ip_reg;
    guint sp_reg;
  } ways[] = { { "\x41\x5d\x48\x8b\xe3", R13, RBX }, { "\x5f\x49\x8b\xe3", RDI, R11 } };

  for (gsize i = 0; i < G_N_ELEMENTS (ways) && !self->regs->in_call; i++)
    {
      gsize length = strlen (ways[i].code);
      guint64 sp = tacho_jvm_get_reg (self, ways[i].sp_reg);

      if (sp - self->sp > TACHO_JVM_MAX_LOCALS_SIZE)
        continue;
      if (has_code (self, self->ip, 2 * WORD, ways[i].code, length))
        return tacho_jvm_try_caller (self, tacho_jvm_read_stack (self, self->sp), sp, self->fp);
      if (has_code (self, self->ip + length - CODE_REACH, CODE_REACH, ways[i].code, length) &&
          tacho_jvm_try_caller (self, tacho_jvm_get_reg (self, ways[i].ip_reg), sp, self->fp))
        return TRUE;
    }
  return FALSE;
}

/* Whether the frame pointer is at this frame, and not at one that has called it through compiled
 * code. Where a call returns, the interpreter first clears the slot. */
static gboolean
has_interpreted_frame (const TachoJvmStep *self)
{
  static const char clear_last_sp[] = "\x48\xc7\x45\xf0\0\0\0";
  guint64 last_sp;

  return self->fp >= self->sp + TACHO_JVM_SLOT_LAST_SP * WORD &&
         tacho_walk_read (self->walk, self->fp - TACHO_JVM_SLOT_LAST_SP * WORD, &last_sp) &&
         (last_sp == 0 ||
          has_code (self, self->ip, RETURN_REACH, clear_last_sp, sizeof clear_last_sp));
}

/* The bytecode pointer is in r13, and in the frame during a call. */
static TachoEnd
step_interpreted (TachoJvmStep *self)
{
  guint64 method_addr = self->fp - self->sp >= TACHO_JVM_SLOT_METHOD * WORD
                            ? tacho_jvm_read_slot (self, TACHO_JVM_SLOT_METHOD)
                            : tacho_jvm_get_reg (self, RBX);

  self->is_java = TRUE;
  if (has_interpreted_frame (self))
    {
      if (!tacho_jvm_push_interpreted (self, method_addr,
                                       self->regs->in_call
                                           ? tacho_jvm_read_slot (self, SLOT_BYTECODE (self->jvm))
                                           : tacho_jvm_get_reg (self, R13)))
        return TACHO_END_TOO_DEEP;
      return tacho_jvm_try_frame (self, self->fp + 2 * WORD,
                                  tacho_jvm_read_slot (self, TACHO_JVM_SLOT_CALLER_SP))
                 ? TACHO_STEPPED
                 : self->end;
    }
  tacho_jvm_push_stub (self, "Interpreter");
  if (try_exit (self) || try_entry (self))
    return TACHO_STEPPED;
  if (self->fp > self->sp && !tacho_walk_read (self->walk, self->fp, &method_addr))
    return tacho_walk_explain (self->walk, self->regs, self->fp);
  return TACHO_END_BAD_FRAME;
}

/* Whether an adapter has copied the stack pointer to r13 since the jump that ends the one before.
 */
static gboolean
has_set_r13 (const TachoJvmStep *self)
{
  guint8 bytes[ADAPTER_REACH];

  copy_code (self, self->ip - sizeof bytes, bytes, sizeof bytes);
  for (const guint8 *end = bytes + sizeof bytes; end >= bytes + 5; end--)
    {
      if (memcmp (end - 3, "\x4c\x8b\xec", 3) == 0 ||
          memcmp (end - 5, "\x4c\x8d\x6c\x24\x08", 5) == 0)
        return TRUE;
      if (memcmp (end - 2, "\xff\xe1", 2) == 0 || memcmp (end - 3, "\x41\xff\xe3", 3) == 0 ||
          memcmp (end - 3, "\x49\x8b\xe5", 3) == 0)
        break;
    }
  return FALSE;
}

/* An adapter moves the arguments between compiled code and the interpreter. It holds the return
 * address in rax meanwhile. To call the JVM, it keeps the address of that in r13. */
static gboolean
step_adapter (TachoJvmStep *self)
{
  guint64 r13 = tacho_jvm_get_reg (self, R13);

  if (self->regs->in_call)
    return tacho_jvm_try_caller (self, tacho_jvm_read_stack (self, r13), r13 + WORD, self->fp);
  if (has_set_r13 (self))
    return try_entry (self);
  return try_top (self) ||
         tacho_jvm_try_caller (self, tacho_jvm_get_reg (self, RAX), self->sp, self->fp);
}

/* Most stubs keep a frame pointer, and one pushes a word before it does. Those without a frame at
 * most align the stack for a call. */
static gboolean
step_stub (TachoJvmStep *self)
{
  gboolean is_aligned = self->sp % (2 * WORD) == 0;

  if (!is_aligned && !self->regs->in_call && try_top (self))
    return TRUE;
  if (self->fp - self->sp < MAX_STUB_FRAME_SIZE &&
      tacho_jvm_try_frame (self, self->fp + 2 * WORD, self->fp + 2 * WORD))
    return TRUE;
  if (self->fp - self->sp < MAX_STUB_FRAME_SIZE &&
      tacho_jvm_try_caller (self, tacho_jvm_read_stack (self, self->fp + 2 * WORD),
                            self->fp + 3 * WORD, tacho_jvm_read_stack (self, self->fp)))
    return TRUE;
  self->is_java = TRUE;
  return tacho_jvm_try_caller (self, tacho_jvm_read_stack (self, self->sp + WORD),
                               self->sp + 2 * WORD, self->fp);
}

/* Whether the frame holds only the saved frame pointer: before the rest is made, or after. */
static gboolean
is_frame_bare (const TachoJvmStep *self)
{
  guint8 code[6];

  copy_code (self, self->ip - 3, code, sizeof code);
  if (code[3] == 0x5d)
    return TRUE;
  if (memcmp (code + 2, "\x55\x48\x8b\xec", 4) == 0)
    return TRUE;
  return (code[2] == 0x55 || memcmp (code, "\x48\x8b\xec", 3) == 0) && code[3] == 0x48 &&
         (code[4] == 0x81 || code[4] == 0x83) && code[5] == 0xec;
}

/* Whether the call that ends at @ip leads straight into this frame's blob. */
static gboolean
is_called_from (const TachoJvmStep *self, guint64 ip)
{
  guint8 call[5];
  gint32 distance;

  if (tacho_jvm_find_heap (self->jvm, ip) == NULL ||
      !tacho_memory_read (self->jvm->memory, ip - sizeof call, call, sizeof call))
    return FALSE;
  memcpy (&distance, call + 1, sizeof distance);
  return call[0] == 0xe8 && ip + (guint64) distance - self->blob_start < self->blob_size;
}

/* The size holds at the calls that the JVM has a record of. Elsewhere the code may have pushed
 * more, or less. A frame keeps the stack aligned, which tells its body from its very start and end.
 */
static gboolean
step_compiled (TachoJvmStep *self)
{
  guint64 end = self->sp + self->frame_size;

  if (self->frame_size != 0 && self->is_recorded)
    return tacho_jvm_try_frame (self, end, end);

  /* Following the code of a large method costs more than all the rest. */
  if (self->is_java && !self->regs->in_call && end % (2 * WORD) == 0 && !is_frame_bare (self) &&
      is_called_from (self, tacho_jvm_read_stack (self, end - WORD)) &&
      tacho_jvm_try_frame (self, end, end))
    return TRUE;
  if ((self->is_java && !self->regs->in_call && end % (2 * WORD) != 0 && try_top (self)) ||
      try_code (self))
    return TRUE;
  if (!self->is_java)
    return (self->frame_size != 0 && end % (2 * WORD) == 0 &&
            tacho_jvm_try_frame (self, end, end)) ||
           step_stub (self);
  if (!self->regs->in_call && is_frame_bare (self))
    return tacho_jvm_try_frame (self, self->sp + 2 * WORD, self->sp + 2 * WORD);
  for (guint64 pushed = end % (2 * WORD); pushed < MAX_PUSHED_SIZE; pushed += 2 * WORD)
    if (tacho_jvm_try_frame (self, end + pushed, end + pushed))
      return TRUE;
  return FALSE;
}

static TachoEnd
step_blob (TachoJvmStep *self, TachoJvmBlob *blob)
{
  gboolean is_adapter = !blob->is_method && strstr (blob->method->function.name, "C2I") != NULL;

  /* A call to the interpreter passes through a stub that lies in its caller's blob. */
  if (blob->is_method && !self->regs->in_call && self->ip >= blob->stubs_start &&
      tacho_jvm_read_stack (self, self->sp) - blob->start < blob->size)
    {
      tacho_jvm_push_stub (self, "call to interpreter");
      return try_top (self) ? TACHO_STEPPED : self->end;
    }
  if (!tacho_jvm_push_blob (self, blob))
    return TACHO_END_TOO_DEEP;
  if (self->ip == self->jvm->call_stub_return)
    return tacho_jvm_try_frame (self, self->fp + 2 * WORD, self->fp + 2 * WORD) ? TACHO_STEPPED
                                                                                : self->end;
  return (is_adapter ? step_adapter (self) : step_compiled (self)) ? TACHO_STEPPED : self->end;
}

const TachoJvmStepper tacho_jvm_x86_stepper = {
  &tacho_arch_x86_64, TACHO_JVM_FIRST_VERSION, TACHO_JVM_LAST_VERSION, step_interpreted, step_blob,
};
