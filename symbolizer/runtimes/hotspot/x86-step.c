/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Steps through HotSpot's frames on x86-64. An interpreted frame hangs on the frame pointer, and a
 * compiled one has a fixed size. Where a frame is being built or taken down there are several
 * candidates for its caller, and one counts only if the JVM has a call that returns there. */
#include "symbolizer/runtimes/hotspot/blobs.h"
#include "symbolizer/runtimes/hotspot/tally.h"
#include "symbolizer/unwind/code-sites.h"
#include "symbolizer/unwind/no-tables.h"

#define WORD sizeof (guint64)

/* By their DWARF numbers. */
enum
{
  RAX = 0,
  RBX = 3,
  RDI = 5,
  RBP = 6,
  RSP = 7,
  R11 = 11,
  R13 = 13,
  RIP = 16,
};

/* An interpreted frame, in words below the frame pointer. Java 8 has one word less. */
#define SLOT_CALLER_SP 1
#define SLOT_LAST_SP 2 /* 0 unless it has called a method */
#define SLOT_METHOD 3
#define SLOT_BYTECODE(jvm) ((jvm)->layout.version == 8 ? 7 : 8)

#define MAX_LOCALS_SIZE (65536 * WORD)
#define MAX_STUB_FRAME_SIZE (16 * 1024)
#define MAX_PUSHED_SIZE 32 /* by the body of a compiled method */
#define RETURN_REACH 24
#define CODE_REACH 40
#define ADAPTER_REACH 256

typedef struct
{
  TachoJvm *jvm;
  TachoWalk *walk;
  TachoRegs *regs;
  guint64 ip, sp, fp;
  guint64 blob_start, blob_size;
  gboolean is_java; /* so only Java can have called it */
  TachoEnd end;     /* if no candidate counts */
} Step;

static guint64
get_reg (const Step *self, guint reg)
{
  return tacho_regs_has (self->regs, reg) ? self->regs->values[reg] : 0;
}

static guint64
read_stack (const Step *self, guint64 runtime_addr)
{
  guint64 word = 0;

  tacho_walk_read (self->walk, runtime_addr, &word);
  return word;
}

static guint64
read_slot (const Step *self, guint slot)
{
  return self->fp - slot * WORD >= self->sp ? read_stack (self, self->fp - slot * WORD) : 0;
}

/* The interpreter never changes, but adapters are made all the time. */
static void
copy_code (const Step *self, guint64 start, guint8 *bytes, gsize size)
{
  gint64 since_ns =
      tacho_jvm_is_interpreter (self->jvm, self->ip) ? G_MININT64 : self->walk->time_ns;

  for (gsize done = 0, part; done < size; done += part)
    {
      const TachoCodePage *page = tacho_memory_get_page (self->jvm->memory, start + done, since_ns);
      gsize offset = start + done - page->runtime_addr;

      part = MIN (size - done, TACHO_CODE_PAGE_SIZE - offset);
      memcpy (bytes + done, page->bytes + offset, part);
    }
}

static gboolean
has_code (const Step *self, guint64 start, gsize size, const char *pattern, gsize length)
{
  guint8 bytes[CODE_REACH];

  copy_code (self, start, bytes, size);
  return memmem (bytes, size, pattern, length) != NULL;
}

static gboolean
is_deoptimised (const TachoJvmBlob *blob, guint64 runtime_addr)
{
  return blob->is_method && (runtime_addr == blob->deopt_runtime_addrs[0] ||
                             runtime_addr == blob->deopt_runtime_addrs[1]);
}

/* A virtual thread that has waited keeps its outer frames in the heap, and returns to this code,
 * which fetches them. */
static gboolean
is_return_barrier (const Step *self, guint64 runtime_addr)
{
  TachoJvm *jvm = self->jvm;

  if (jvm->return_barrier == 0 && jvm->variables[TACHO_JVM_RETURN_BARRIER] != 0)
    jvm->return_barrier =
        tacho_jvm_read_word (jvm->memory, jvm->variables[TACHO_JVM_RETURN_BARRIER]);
  return runtime_addr == jvm->return_barrier;
}

/* Compiled code calls stubs without keeping a record, and so does the JVM's own. */
static gboolean
can_return_to (const Step *self, guint64 ip)
{
  TachoJvm *jvm = self->jvm;
  TachoJvmBlob *blob;

  if (tacho_jvm_is_interpreter (jvm, ip) || ip == jvm->call_stub_return)
    return TRUE;
  if (tacho_jvm_find_heap (jvm, ip) == NULL)
    return !self->is_java && tacho_classify_caller (self->walk, ip) == TACHO_CALLER_NATIVE;
  blob = tacho_jvm_find_blob (jvm, ip, self->walk->time_ns);
  if (blob == NULL)
    return FALSE;
  if (is_deoptimised (blob, ip) ||
      (blob->is_method && tacho_jvm_find_site (jvm, blob, ip, TRUE).is_recorded))
    return TRUE;
  if (!blob->is_method && is_return_barrier (self, ip))
    return TRUE;
  return (!self->is_java || jvm->is_gone) && !tacho_lacks_call (self->walk, ip);
}

/* A method saves no register but the frame pointer. */
static gboolean
try_caller (Step *self, guint64 ip, guint64 sp, guint64 fp)
{
  if (sp < self->sp || !can_return_to (self, ip))
    return FALSE;
  if (self->is_java)
    self->regs->valid = 0;
  tacho_regs_set (self->regs, RIP, ip);
  tacho_regs_set (self->regs, RSP, sp);
  tacho_regs_set (self->regs, RBP, fp);
  self->regs->in_call = TRUE;
  return TRUE;
}

/* For a frame that ends at @end with the return address and the saved frame pointer. */
static gboolean
try_frame (Step *self, guint64 end, guint64 sp)
{
  guint64 ip;

  if (tacho_walk_read (self->walk, end - WORD, &ip))
    return end > self->sp && try_caller (self, ip, sp, read_stack (self, end - 2 * WORD));
  if (self->end == TACHO_END_BAD_FRAME)
    self->end = tacho_walk_explain (self->walk, self->regs, end - WORD);
  return FALSE;
}

static gboolean
try_top (Step *self)
{
  return try_caller (self, read_stack (self, self->sp), self->sp + WORD, self->fp);
}

static gboolean
try_code (Step *self)
{
  TachoAttempt attempt;
  TachoRule rule;

  if (!tacho_code_sites_follow (self->walk, self->ip, self->regs->in_call, TRUE, &rule) ||
      !(rule.flags & TACHO_RULE_RETURNS))
    return FALSE;
  attempt = tacho_attempt_by_rule (self->walk, &rule, self->regs);
  if (attempt.end != TACHO_STEPPED || !can_return_to (self, attempt.regs.values[RIP]))
    return FALSE;
  *self->regs = attempt.regs;
  return TRUE;
}

/* On the way into the interpreter, r13 holds the caller's stack pointer. The return address moves
 * through rax while the locals are put below it. */
static gboolean
try_entry (Step *self)
{
  guint64 sp = self->fp == self->sp + WORD ? read_slot (self, SLOT_CALLER_SP) : get_reg (self, R13);

  if (sp - self->sp > MAX_LOCALS_SIZE)
    return FALSE;
  if (self->fp >= self->sp && self->fp < sp && self->fp - self->sp <= WORD)
    return try_frame (self, self->fp + 2 * WORD, sp);
  return (!self->regs->in_call && try_caller (self, get_reg (self, RAX), sp, self->fp)) ||
         try_caller (self, read_stack (self, self->sp), sp, self->fp) ||
         (read_stack (self, self->sp) == self->fp &&
          try_caller (self, read_stack (self, self->sp + WORD), sp, self->fp)) ||
         (tacho_jvm_is_interpreter (self->jvm, read_stack (self, sp - WORD)) &&
          try_caller (self, read_stack (self, sp - WORD), sp, self->fp));
}

/* On the way out it does `leave`, pops the return address, and takes the caller's stack pointer
 * from another register. A native method uses other registers for that. */
static gboolean
try_exit (Step *self)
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
      guint64 sp = get_reg (self, ways[i].sp_reg);

      if (sp - self->sp > MAX_LOCALS_SIZE)
        continue;
      if (has_code (self, self->ip, 2 * WORD, ways[i].code, length))
        return try_caller (self, read_stack (self, self->sp), sp, self->fp);
      if (has_code (self, self->ip + length - CODE_REACH, CODE_REACH, ways[i].code, length) &&
          try_caller (self, get_reg (self, ways[i].ip_reg), sp, self->fp))
        return TRUE;
    }
  return FALSE;
}

/* Whether the frame pointer is at this frame, and not at one that has called it through compiled
 * code. Where a call returns, the interpreter first clears the slot. */
static gboolean
has_interpreted_frame (const Step *self)
{
  static const char clear_last_sp[] = "\x48\xc7\x45\xf0\0\0\0";
  guint64 last_sp;

  return self->fp >= self->sp + SLOT_LAST_SP * WORD &&
         tacho_walk_read (self->walk, self->fp - SLOT_LAST_SP * WORD, &last_sp) &&
         (last_sp == 0 ||
          has_code (self, self->ip, RETURN_REACH, clear_last_sp, sizeof clear_last_sp));
}

/* The bytecode pointer is in r13, and in the frame during a call. */
static gboolean
push_interpreted (Step *self, guint64 method_addr, guint64 bytecode_addr)
{
  gint64 time_ns = self->walk->time_ns;
  TachoJvmMethod *method = tacho_jvm_read_method (self->jvm, method_addr, time_ns);
  guint64 index = method != NULL ? bytecode_addr - method->bytecode_runtime_addr : 0;

  if (method == NULL || !tacho_jvm_method_is_proved (self->jvm, method, time_ns))
    return tacho_jvm_push (self->walk, NULL, 0);
  if (index < method->bytecode_size)
    return tacho_jvm_push (self->walk, method,
                           tacho_jvm_method_find_line (method, (guint32) index));

  /* Java 8 turns the pointer into an index while it collects garbage. */
  if (self->regs->in_call && method->bytecode_size != 0 && bytecode_addr >= method->bytecode_size)
    method = NULL;
  return tacho_jvm_push (self->walk, method, 0);
}

static TachoEnd
step_interpreted (Step *self)
{
  TachoJvmMethod between = { .function = { "Interpreter", "", .code = TACHO_CODE_JIT } };
  guint64 method_addr = self->fp - self->sp >= SLOT_METHOD * WORD ? read_slot (self, SLOT_METHOD)
                                                                  : get_reg (self, RBX);

  self->is_java = TRUE;
  if (has_interpreted_frame (self))
    {
      if (!push_interpreted (self, method_addr,
                             self->regs->in_call ? read_slot (self, SLOT_BYTECODE (self->jvm))
                                                 : get_reg (self, R13)))
        return TACHO_END_TOO_DEEP;
      return try_frame (self, self->fp + 2 * WORD, read_slot (self, SLOT_CALLER_SP)) ? TACHO_STEPPED
                                                                                     : self->end;
    }
  tacho_jvm_push (self->walk, &between, 0);
  if (try_exit (self) || try_entry (self))
    return TACHO_STEPPED;
  if (self->fp > self->sp && !tacho_walk_read (self->walk, self->fp, &method_addr))
    return tacho_walk_explain (self->walk, self->regs, self->fp);
  return TACHO_END_BAD_FRAME;
}

/* Whether an adapter has copied the stack pointer to r13 since the jump that ends the one before.
 */
static gboolean
has_set_r13 (const Step *self)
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
step_adapter (Step *self)
{
  guint64 r13 = get_reg (self, R13);

  if (self->regs->in_call)
    return try_caller (self, read_stack (self, r13), r13 + WORD, self->fp);
  if (has_set_r13 (self))
    return try_entry (self);
  return try_top (self) || try_caller (self, get_reg (self, RAX), self->sp, self->fp);
}

/* Most stubs keep a frame pointer, and one pushes a word before it does. Those without a frame at
 * most align the stack for a call. */
static gboolean
step_stub (Step *self)
{
  gboolean is_aligned = self->sp % (2 * WORD) == 0;

  if (!is_aligned && !self->regs->in_call && try_top (self))
    return TRUE;
  if (self->fp - self->sp < MAX_STUB_FRAME_SIZE &&
      try_frame (self, self->fp + 2 * WORD, self->fp + 2 * WORD))
    return TRUE;
  if (self->fp - self->sp < MAX_STUB_FRAME_SIZE &&
      try_caller (self, read_stack (self, self->fp + 2 * WORD), self->fp + 3 * WORD,
                  read_stack (self, self->fp)))
    return TRUE;
  self->is_java = TRUE;
  return try_caller (self, read_stack (self, self->sp + WORD), self->sp + 2 * WORD, self->fp);
}

/* Whether the frame holds only the saved frame pointer: before the rest is made, or after. */
static gboolean
is_frame_bare (const Step *self)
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
is_called_from (const Step *self, guint64 ip)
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
step_compiled (Step *self, guint32 frame_size, gboolean is_recorded)
{
  guint64 end = self->sp + frame_size;

  if (frame_size != 0 && is_recorded)
    return try_frame (self, end, end);

  /* Following the code of a large method costs more than all the rest. */
  if (self->is_java && !self->regs->in_call && end % (2 * WORD) == 0 && !is_frame_bare (self) &&
      is_called_from (self, read_stack (self, end - WORD)) && try_frame (self, end, end))
    return TRUE;
  if ((self->is_java && !self->regs->in_call && end % (2 * WORD) != 0 && try_top (self)) ||
      try_code (self))
    return TRUE;
  if (!self->is_java)
    return (frame_size != 0 && end % (2 * WORD) == 0 && try_frame (self, end, end)) ||
           step_stub (self);
  if (!self->regs->in_call && is_frame_bare (self))
    return try_frame (self, self->sp + 2 * WORD, self->sp + 2 * WORD);
  for (guint64 pushed = end % (2 * WORD); pushed < MAX_PUSHED_SIZE; pushed += 2 * WORD)
    if (try_frame (self, end + pushed, end + pushed))
      return TRUE;
  return FALSE;
}

TachoEnd
tacho_jvm_step (TachoJvm *jvm, TachoWalk *walk, TachoRegs *regs)
{
  Step self = { jvm, walk, regs, regs->values[RIP], regs->values[RSP], .end = TACHO_END_BAD_FRAME };
  TachoJvmBlob *blob;
  TachoJvmSite site;
  gboolean is_proved, is_adapter;

  self.fp = get_reg (&self, RBP);
  if (tacho_jvm_is_interpreter (jvm, self.ip))
    return step_interpreted (&self);
  blob = tacho_jvm_find_blob (jvm, self.ip - regs->in_call, walk->time_ns);
  if (blob == NULL)
    {
      tacho_jvm_push (walk, NULL, 0);
      return TACHO_END_NO_LANGUAGE;
    }
  if (!blob->is_method && regs->in_call && is_return_barrier (&self, self.ip))
    return TACHO_END_NO_LANGUAGE;
  if (regs->in_call && is_deoptimised (blob, self.ip))
    self.ip = read_stack (&self, self.sp + blob->original_ip_offset);

  self.blob_start = blob->start;
  self.blob_size = blob->size;
  self.is_java = blob->is_method;

  /* A call to the interpreter passes through a stub that lies in its caller's blob. */
  if (blob->is_method && !regs->in_call && self.ip >= blob->stubs_start &&
      read_stack (&self, self.sp) - blob->start < blob->size)
    {
      tacho_jvm_push (
          walk,
          &(TachoJvmMethod){ .function = { "call to interpreter", "", .code = TACHO_CODE_JIT } },
          0);
      return try_top (&self) ? TACHO_STEPPED : self.end;
    }
  is_proved = tacho_jvm_blob_is_proved (jvm, blob, walk->time_ns);
  is_adapter = !blob->is_method && strstr (blob->method->function.name, "C2I") != NULL;
  site = tacho_jvm_find_site (jvm, blob, self.ip, regs->in_call);
  for (guint i = 0; i < (is_proved ? site.n_scopes : 1); i++)
    if (!tacho_jvm_push (walk, is_proved ? site.scopes[i].method : NULL, site.scopes[i].line))
      return TACHO_END_TOO_DEEP;

  if (self.ip == jvm->call_stub_return)
    return try_frame (&self, self.fp + 2 * WORD, self.fp + 2 * WORD) ? TACHO_STEPPED : self.end;
  if (is_adapter ? step_adapter (&self) : step_compiled (&self, blob->frame_size, site.is_recorded))
    return TACHO_STEPPED;
  return self.end;
}
