/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Steps out of V8's frames on arm64, where the link register may or may not be a leaf's own. */
#include "symbolizer/arch/arm64/parts.h"
#include "symbolizer/runtimes/v8/objects.h"
#include "symbolizer/runtimes/v8/sample.h"
#include "symbolizer/runtimes/v8/scan-arm64.h"
#include "symbolizer/unwind/callers.h"

#define FP TACHO_ARM64_FP
#define LINK TACHO_ARM64_LINK
#define SP TACHO_ARM64_SP
#define IP TACHO_ARM64_IP

#define MAX_KNOWN_RETURNS 65536
#define OPTIMISED_HEAD_SIZE 32 /* below the frame pointer: context, function, count and padding */

typedef struct
{
  TachoV8Sample sample;
  TachoWalk *walk;
  TachoModule *module;
  const TachoRegs *regs;
  const TachoFrame *frame;
  guint64 proved_page; /* the address of one whose copy has the code that the sampler saw, or 0 */
} Step;

static const guint8 *
get_generated_bytes (gpointer data, guint64 runtime_addr, gsize *size)
{
  const Step *self = data;
  gsize offset = runtime_addr % TACHO_CODE_PAGE_SIZE;
  const TachoCodePage *page = tacho_memory_get_page (
      self->walk->space->memory, runtime_addr,
      runtime_addr - offset == self->proved_page ? G_MININT64 : self->walk->time_ns);

  *size = TACHO_CODE_PAGE_SIZE - offset;
  return page->version != 0 ? page->bytes + offset : NULL;
}

static gboolean
has_block (Step *self, guint64 runtime_addr, guint32 hash)
{
  __u64 block[TACHO_V8_BLOCK_SIZE / sizeof (__u64)];
  gsize size;
  const guint8 *bytes =
      get_generated_bytes (self, runtime_addr - runtime_addr % sizeof block, &size);

  if (bytes != NULL)
    memcpy (block, bytes, sizeof block);
  return bytes != NULL && tacho_v8_hash_block (block) == hash;
}

/* Whether the code at the leaf can be read, and is what the sampler saw if that has looked. */
static gboolean
can_read_leaf (Step *self)
{
  guint64 ip = self->regs->values[IP];
  const TachoV8Frame *seen = self->sample.n_taken > 0 ? self->sample.taken : NULL;
  gsize size;

  if (self->walk->space->memory == NULL)
    return FALSE;
  if (seen == NULL || seen->pc != (guint32) ip)
    return get_generated_bytes (self, ip, &size) != NULL;
  self->proved_page = ip - ip % TACHO_CODE_PAGE_SIZE;
  if (has_block (self, ip, seen->code_hash))
    return TRUE;
  self->proved_page = 0;
  return has_block (self, ip, seen->code_hash);
}

static TachoV8Return
scan_built_in (const Step *self)
{
  const TachoMachineCode *code = TACHO_CODE_OF (self->module->file);
  const TachoRegs *regs = self->regs;
  TachoMap *known = self->sample.v8 != NULL ? &self->sample.v8->returns : NULL;
  guint64 elf_addr = self->frame->addr + regs->in_call, key = regs->values[IP] - regs->in_call;
  TachoV8Return found = { .packed = known != NULL ? tacho_map_get (known, key) : 0 };

  tacho_module_blame (self->module);
  if (found.packed == 0)
    {
      found = tacho_v8_scan_arm64 (code, elf_addr, regs->in_call, TRUE);
      if (known != NULL && known->count < MAX_KNOWN_RETURNS)
        tacho_map_set (known, key, found.packed);
    }

  /* The jump to an exception's handler comes after a call, and with that handler's frame. */
  if (found.kind == TACHO_V8_RETURN_BY_JUMP &&
      tacho_v8_is_same_routine (code, elf_addr + regs->values[LINK] - regs->values[IP], elf_addr))
    found.kind = TACHO_V8_RETURN_UNKNOWN;
  return found;
}

/* Returns FALSE if the code cannot be read. Generated code makes no call without a frame, and a
 * return address that V8 has planted comes with one. */
static gboolean
find_return (Step *self, TachoV8Return *found)
{
  gboolean is_leaf = !self->regs->in_call && tacho_regs_has (self->regs, LINK);

  *found = (TachoV8Return){ .kind = TACHO_V8_RETURN_BY_FP };
  if (self->frame->kind == TACHO_FRAME_ELF && (is_leaf || self->regs->in_call))
    *found = scan_built_in (self);
  else if (is_leaf)
    {
      tacho_modules_blame_none (self->walk->space->modules);
      if (!can_read_leaf (self))
        return FALSE;
      *found = tacho_v8_scan_arm64 (&(TachoMachineCode){ get_generated_bytes, .source = self },
                                    self->regs->values[IP], FALSE, FALSE);
    }
  return TRUE;
}

/* Whether @caller is in generated code or a built-in routine. V8 plants some of the latter's
 * addresses, as in the frames that it makes of a deoptimised one, and no call precedes those. */
static gboolean
settle_in_v8 (const Step *self, TachoRegs *caller)
{
  TachoPlace place;

  if (!tacho_walk_locate (self->walk, caller->values[IP], TRUE, &place))
    return FALSE;
  caller->in_call = !(place.rule.flags & TACHO_RULE_IS_NO_CALL);
  return place.frame.kind == TACHO_FRAME_JIT ||
         (place.frame.kind == TACHO_FRAME_ELF && place.frame.file == self->sample.file &&
          (place.rule.kind == TACHO_RULE_NONE || place.rule.kind == TACHO_RULE_SCANNED));
}

/* Optimised code moves the stack pointer past the whole head of its frame, and stores the function
 * with the next instruction. Until then the slot has that of an earlier call. */
static gboolean
may_have_stale_head (const Step *self)
{
  return self->frame->kind == TACHO_FRAME_JIT && !self->regs->in_call &&
         self->regs->values[FP] - self->regs->values[SP] == OPTIMISED_HEAD_SIZE;
}

/* A regular expression of V8 10.2 has the isolate in the place of a context, and below it whether
 * JavaScript has called it. */
static gboolean
is_head_of_regexp (const Step *self, guint64 context)
{
  guint64 flag;

  return self->frame->kind == TACHO_FRAME_JIT && context != 0 && context % sizeof context == 0 &&
         tacho_walk_read (self->walk, self->regs->values[FP] + TACHO_V8_FRAME_FUNCTION, &flag) &&
         (guint32) flag <= 1;
}

/* Whether the frame pointer can be that of a frame of V8's, which may not be filled yet. */
static gboolean
is_at_v8_frame (const Step *self)
{
  guint64 slot = self->regs->values[FP] + TACHO_V8_FRAME_CONTEXT, word;

  return tacho_regs_has (self->regs, FP) &&
         (slot < self->regs->values[SP] || may_have_stale_head (self) ||
          (tacho_walk_read (self->walk, slot, &word) &&
           (tacho_v8_is_marker (word) || tacho_v8_is_object (word) ||
            is_head_of_regexp (self, word))));
}

/* Keeps frames.c from taking the function in the frame pointer's frame for this one's. */
static void
disown_frame (const Step *self)
{
  if (self->walk->states != NULL)
    self->walk->states[self->walk->n_frames - 1].fp = 0;
}

/* Frames that C calls are left to the general ways first, which also find its stack pointer. */
static TachoEnd
step_by_fp (const Step *self, gboolean is_last_resort, TachoRegs *caller)
{
  if (tacho_walk_follow_fp (self->walk, caller) != TACHO_STEPPED)
    return TACHO_END_NO_RULE;
  if (settle_in_v8 (self, caller))
    {
      caller->is_sp_low = FALSE;
      return is_last_resort || is_at_v8_frame (self) ? TACHO_STEPPED : TACHO_END_NO_RULE;
    }
  return is_last_resort && is_at_v8_frame (self) &&
                 tacho_is_return_address (self->walk, caller->values[IP])
             ? TACHO_STEPPED
             : TACHO_END_NO_RULE;
}

static TachoEnd
step_without_frame (const Step *self, TachoV8Return found, TachoRegs *caller)
{
  guint64 sp = caller->values[SP], ip = caller->values[LINK], slot = 0;
  gboolean has_sp = found.sp_offset != TACHO_V8_SP_UNKNOWN;

  if (found.kind == TACHO_V8_RETURN_BY_STACK)
    {
      slot = sp + found.link_offset;
      if (caller->is_sp_low || !tacho_walk_read (self->walk, slot, &ip))
        return TACHO_END_NO_LANGUAGE;
    }
  caller->valid &= TACHO_REG_BIT (FP);
  tacho_walk_return_to (self->walk, caller, ip, slot, has_sp ? sp + (guint64) found.sp_offset : sp);
  caller->is_sp_low = !has_sp;
  if (settle_in_v8 (self, caller))
    return TACHO_STEPPED;
  return tacho_is_return_address (self->walk, caller->values[IP]) ? TACHO_END_NO_RULE
                                                                  : TACHO_END_NO_LANGUAGE;
}

TachoEnd
tacho_v8_step_arm64 (const TachoSpaceRuntime *loaded, TachoWalk *walk, gboolean is_last_resort,
                     TachoRegs *regs)
{
  const TachoInterpreter *interpreter = loaded->runtime;
  Step self = { .walk = walk, interpreter->module, regs, &walk->frames[walk->n_frames - 1] };
  TachoRegs caller = *regs;
  TachoV8Return found;
  TachoEnd end;

  tacho_v8_sample_open (&self.sample, loaded, walk);
  if (self.frame->kind != TACHO_FRAME_JIT &&
      (self.frame->kind != TACHO_FRAME_ELF || self.frame->file != self.sample.file))
    return TACHO_END_NO_RULE;
  if (may_have_stale_head (&self))
    disown_frame (&self);
  if (!find_return (&self, &found))
    return TACHO_END_NO_RULE;
  if (found.kind == TACHO_V8_RETURN_BY_FP)
    end = step_by_fp (&self, is_last_resort, &caller);
  else
    {
      disown_frame (&self);
      end = found.kind != TACHO_V8_RETURN_UNKNOWN ? step_without_frame (&self, found, &caller)
                                                  : TACHO_END_NO_LANGUAGE;
    }
  if (end == TACHO_STEPPED)
    *regs = caller;

  /* The file may also hold assembly without tables that is not V8's. */
  return end == TACHO_END_NO_LANGUAGE && !is_at_v8_frame (&self) ? TACHO_END_NO_RULE : end;
}
