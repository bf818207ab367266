/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/runtimes/hotspot/step.h"

#include "symbolizer/unwind/callers.h"

#define WORD TACHO_JVM_WORD

static gboolean
is_deoptimised (const TachoJvmBlob *blob, guint64 runtime_addr)
{
  return blob->is_method && (runtime_addr == blob->deopt_runtime_addrs[0] ||
                             runtime_addr == blob->deopt_runtime_addrs[1]);
}

/* A virtual thread that has waited keeps its outer frames in the heap, and returns to this code,
 * which fetches them. */
static gboolean
is_return_barrier (TachoJvm *jvm, guint64 runtime_addr)
{
  if (jvm->return_barrier == 0 && jvm->variables[TACHO_JVM_RETURN_BARRIER] != 0)
    jvm->return_barrier =
        tacho_jvm_read_word (jvm->memory, jvm->variables[TACHO_JVM_RETURN_BARRIER]);
  return runtime_addr == jvm->return_barrier;
}

/* Compiled code calls stubs without keeping a record, and so does the JVM's own. */
gboolean
tacho_jvm_can_return_to (const TachoJvmStep *self, guint64 ip)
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
  if (!blob->is_method && is_return_barrier (jvm, ip))
    return TRUE;
  return (!self->is_java || jvm->is_gone) && !tacho_lacks_call (self->walk, ip);
}

/* A method saves no register but the frame pointer. */
gboolean
tacho_jvm_try_caller (TachoJvmStep *self, guint64 ip, guint64 sp, guint64 fp)
{
  if (sp < self->sp || !tacho_jvm_can_return_to (self, ip))
    return FALSE;
  if (self->is_java)
    self->regs->valid = 0;
  tacho_regs_set (self->regs, self->walk->arch->fp, fp);
  tacho_walk_return_to (self->walk, self->regs, ip, 0, sp);
  return TRUE;
}

gboolean
tacho_jvm_try_frame (TachoJvmStep *self, guint64 end, guint64 sp)
{
  guint64 ip;

  if (tacho_walk_read (self->walk, end - WORD, &ip))
    return end > self->sp &&
           tacho_jvm_try_caller (self, ip, sp, tacho_jvm_read_stack (self, end - 2 * WORD));
  if (self->end == TACHO_END_BAD_FRAME)
    self->end = tacho_walk_explain (self->walk, self->regs, end - WORD);
  return FALSE;
}

gboolean
tacho_jvm_push_stub (TachoJvmStep *self, const char *name)
{
  TachoJvmMethod stub = { .function = { name, "", .code = TACHO_CODE_JIT } };

  return tacho_jvm_push (self->walk, &stub, 0);
}

gboolean
tacho_jvm_push_interpreted (TachoJvmStep *self, guint64 method_addr, guint64 bytecode_addr)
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

gboolean
tacho_jvm_push_blob (TachoJvmStep *self, TachoJvmBlob *blob)
{
  gboolean is_proved = tacho_jvm_blob_is_proved (self->jvm, blob, self->walk->time_ns);
  TachoJvmSite site = tacho_jvm_find_site (self->jvm, blob, self->ip, self->regs->in_call);

  self->is_recorded = site.is_recorded;
  for (guint i = 0; i < (is_proved ? site.n_scopes : 1); i++)
    if (!tacho_jvm_push (self->walk, is_proved ? site.scopes[i].method : NULL, site.scopes[i].line))
      return FALSE;
  return TRUE;
}

TachoEnd
tacho_jvm_step (TachoJvm *jvm, TachoWalk *walk, TachoRegs *regs)
{
  const TachoArch *arch = walk->arch;
  TachoJvmStep self = {
    jvm, walk, regs, regs->values[arch->ip], regs->values[arch->sp], .end = TACHO_END_BAD_FRAME
  };
  TachoJvmBlob *blob;

  self.fp = tacho_jvm_get_reg (&self, arch->fp);
  if (tacho_jvm_is_interpreter (jvm, self.ip))
    return jvm->stepper->step_interpreted (&self);
  blob = tacho_jvm_find_blob (jvm, self.ip - regs->in_call, walk->time_ns);
  if (blob == NULL)
    {
      tacho_jvm_push (walk, NULL, 0);
      return TACHO_END_NO_LANGUAGE;
    }
  if (!blob->is_method && regs->in_call && is_return_barrier (jvm, self.ip))
    return TACHO_END_NO_LANGUAGE;
  if (regs->in_call && is_deoptimised (blob, self.ip))
    self.ip = tacho_jvm_read_stack (&self, self.sp + blob->original_ip_offset);

  self.blob_start = blob->start;
  self.blob_size = blob->size;
  self.frame_size = blob->frame_size;
  self.is_java = blob->is_method;
  return jvm->stepper->step_blob (&self, blob);
}
