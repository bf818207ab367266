/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/unwind/walk.h"

#include "symbolizer/unwind/runtime.h"

static const TachoStackCopy *
find_copy (const TachoWalk *self, guint64 sp)
{
  for (guint i = 0; i < self->user->n_copies; i++)
    if (sp - self->user->copies[i].runtime_addr <= self->user->copies[i].size)
      return &self->user->copies[i];
  return NULL;
}

TachoEnd
tacho_walk_explain (const TachoWalk *self, const TachoRegs *regs, guint64 runtime_addr)
{
  guint64 sp = regs->values[self->arch->sp];
  const TachoStackCopy *copy = find_copy (self, sp);

  if (self->user->n_copies == 0)
    return TACHO_END_UNREADABLE;

  /* A large frame whose return address lies at its bottom can be stepped over, out of the copy. */
  if (copy == NULL && self->arch->link != 0 && sp - regs->ip_slot <= TACHO_MAX_STACK_LIMIT)
    copy = find_copy (self, regs->ip_slot);
  if (copy == NULL || runtime_addr - sp > TACHO_MAX_STACK_LIMIT)
    return TACHO_END_OTHER_STACK;
  if (copy->hit_limit)
    return TACHO_END_COPY_LIMIT;
  return self->user->has_tops ? TACHO_END_OTHER_STACK : TACHO_END_UNREADABLE;
}

gboolean
tacho_walk_locate (TachoWalk *self, guint64 runtime_addr, gboolean in_call, TachoPlace *place)
{
  const TachoLoadedMapping *region = self->last_region;
  guint64 file_offset;
  gboolean is_of_file;

  runtime_addr -= in_call;
  if (region == NULL || runtime_addr - region->mapping.runtime_addr >= region->mapping.size)
    region = tacho_space_find (self->space, runtime_addr);
  if (region == NULL)
    return FALSE;
  self->last_region = place->region = region;
  file_offset = runtime_addr - region->mapping.runtime_addr + region->mapping.file_offset;
  is_of_file = region->mapping.may_be_copy
                   ? tacho_space_find_original (self->space, region, runtime_addr, &file_offset)
                   : region->mapping.file != 0;

  if (is_of_file && region->module != NULL && region->module->elf != NULL)
    place->rule = *tacho_rule_cache_get (self->rules, region->module, file_offset, in_call);
  else
    place->rule = (TachoRule){ .kind = TACHO_RULE_OUTSIDE };
  place->elf_addr = file_offset + place->rule.offset_to_addr;

  if (place->rule.kind != TACHO_RULE_OUTSIDE)
    {
      place->frame = (TachoFrame){ place->elf_addr, { region->mapping.file }, TACHO_FRAME_ELF };
      if (place->rule.flags & TACHO_RULE_IS_PLANTED)
        place->frame.addr += in_call;
    }
  else if (is_of_file && tacho_walk_find_jit_entry (self, runtime_addr) == 0)
    place->frame = (TachoFrame){ file_offset, { region->mapping.file }, TACHO_FRAME_OFFSET };
  else
    place->frame = (TachoFrame){ runtime_addr, { 0 }, TACHO_FRAME_JIT };
  return TRUE;
}

gboolean
tacho_walk_follows_call (const TachoWalk *self, const TachoPlace *place, guint64 *target_elf_addr)
{
  TachoModule *module = place->region->module;

  tacho_module_blame (module);
  return self->arch->follows_call (self->arch, TACHO_CODE_OF (module->file), place->elf_addr + 1,
                                   target_elf_addr);
}

guint32
tacho_walk_find_jit_entry (TachoWalk *self, guint64 runtime_addr)
{
  if (self->space->jit == NULL)
    return 0;
  tacho_modules_blame_none (self->space->modules);
  return tacho_jit_find (self->space->jit, runtime_addr, self->time_ns);
}

gboolean
tacho_walk_is_generators (const TachoWalk *self, const TachoFrame *frame)
{
  return self->asks_generator && frame->kind == TACHO_FRAME_JIT &&
         self->space->generator_ops->owns (self->space->generator, frame->addr);
}

gboolean
tacho_walk_push (TachoWalk *self, const TachoPlace *place)
{
  TachoFrame *frame;

  if (self->n_frames == TACHO_MAX_USER_FRAMES)
    return FALSE;
  if (self->states != NULL)
    self->states[self->n_frames] = (TachoFrameState){ 0 };
  frame = &self->frames[self->n_frames++];
  *frame = place->frame;
  if (frame->kind == TACHO_FRAME_JIT && self->space->jit != NULL &&
      !tacho_walk_is_generators (self, frame))
    {
      tacho_modules_blame_none (self->space->modules);
      frame->jit_entry = tacho_jit_find_for_frame (self->space->jit, frame->addr, self->time_ns);
    }
  return TRUE;
}

static gboolean
is_zero (const TachoRegs *regs, guint reg)
{
  return tacho_regs_has (regs, reg) && regs->values[reg] == 0;
}

gboolean
tacho_walk_is_entry (const TachoWalk *self, const TachoPlace *place, const TachoRegs *regs)
{
  const TachoRule *rule = &place->rule;

  if (rule->kind == TACHO_RULE_ENTRY ||
      ((rule->flags & TACHO_RULE_AT_ELF_ENTRY) && place->region->mapping.is_loader))
    return TRUE;
  if (regs == NULL)
    return FALSE;

  /* musl's threads start without tables, but clear the frame pointer as the ABI asks. */
  if ((rule->flags & TACHO_RULE_HALTS) && rule->kind == TACHO_RULE_NONE)
    return is_zero (regs, self->arch->fp);
  return (rule->flags & TACHO_RULE_AFTER_CLONE) && is_zero (regs, self->arch->result);
}

gboolean
tacho_walk_is_cleared (const TachoWalk *self, const TachoRegs *regs)
{
  return self->arch->link != 0 && is_zero (regs, self->arch->ip) && is_zero (regs, self->arch->fp);
}

/* Without the exact stack pointer, only a frame that the frame pointer is in can be found. */
static gboolean
find_cfa (const TachoArch *arch, const TachoRule *rule, const TachoRegs *regs, guint64 *cfa)
{
  if (G_LIKELY (!regs->is_sp_low) || rule->cfa_reg != arch->sp)
    {
      *cfa = regs->values[rule->cfa_reg] + (guint64) rule->cfa_offset;
      return tacho_regs_has (regs, rule->cfa_reg);
    }
  *cfa = regs->values[arch->fp] + rule->return_gap + 2 * arch->word_size;
  return (rule->flags & TACHO_RULE_HAS_RECORD) && tacho_regs_has (regs, arch->fp) &&
         *cfa - (guint64) rule->cfa_offset >= regs->values[arch->sp];
}

TachoEnd
tacho_walk_apply (const TachoWalk *self, const TachoRule *rule, TachoRegs *regs)
{
  const TachoArch *arch = self->arch;
  guint64 sp = regs->values[arch->sp];
  guint64 cfa, ip, ip_slot = 0;

  if (!find_cfa (arch, rule, regs, &cfa))
    return TACHO_END_BAD_FRAME;
  if (rule->flags & TACHO_RULE_RETURNS_BY_REG)
    {
      if (!tacho_regs_has (regs, (guint) rule->reload_offset) || cfa < sp)
        return TACHO_END_BAD_FRAME;
      ip = regs->values[rule->reload_offset];
      tacho_regs_forget (regs, (guint) rule->reload_offset);
    }
  else
    {
      ip_slot = cfa - rule->return_gap - arch->word_size;
      if (!tacho_walk_read (self, ip_slot, &ip))
        return tacho_walk_explain (self, regs, ip_slot);
      if (cfa <= sp && find_copy (self, cfa) == find_copy (self, sp))
        return TACHO_END_BAD_FRAME;
    }

  for (guint i = 0; i < arch->n_saved_regs; i++)
    {
      guint64 slot = cfa + (guint64) rule->saved[i] * arch->word_size;
      guint reg = arch->saved_regs[i];

      if (rule->saved[i] == TACHO_SAVED_SAME)
        continue;
      if (rule->saved[i] != TACHO_SAVED_LOST && tacho_walk_read (self, slot, &regs->values[reg]))
        regs->valid |= TACHO_REG_BIT (reg);
      /* In an epilogue the tables still point at slots that were popped already. */
      else if (rule->saved[i] == TACHO_SAVED_LOST || slot >= sp)
        tacho_regs_forget (regs, reg);
    }
  tacho_walk_return_to (self, regs, ip, ip_slot, cfa);
  regs->is_sp_low = (rule->flags & TACHO_RULE_IS_CFA_LOW) != 0;
  regs->in_call = (rule->flags & TACHO_RULE_INTERRUPTS) == 0;
  return TACHO_STEPPED;
}

TachoEnd
tacho_walk_follow_fp (const TachoWalk *self, TachoRegs *regs)
{
  const TachoArch *arch = self->arch;
  guint64 fp = regs->values[arch->fp];
  guint64 next_fp, ip;

  if (!tacho_regs_has (regs, arch->fp) || fp % arch->word_size != 0)
    return TACHO_END_NO_RULE;
  if (!tacho_walk_read (self, fp, &next_fp) || !tacho_walk_read (self, fp + arch->word_size, &ip))
    return tacho_walk_explain (self, regs, fp + arch->word_size);
  if (fp < regs->values[arch->sp] &&
      find_copy (self, fp) == find_copy (self, regs->values[arch->sp]))
    return TACHO_END_NO_RULE;

  regs->valid = 0;
  tacho_regs_set (regs, arch->fp, next_fp);
  tacho_walk_return_to (self, regs, ip, fp + arch->word_size, fp + 2 * arch->word_size);
  regs->is_sp_low = arch->link != 0;
  return TACHO_STEPPED;
}

guint
tacho_walk_find_in_chain (const TachoWalk *self, guint64 fp)
{
  const TachoUserState *user = self->user;
  guint64 at = user->regs[self->arch->perf_regs[self->arch->fp]];
  guint64 ip;

  for (guint i = 1; i < user->n_chain; i++)
    {
      if (at == fp)
        return i;
      if (!tacho_walk_read (self, at + self->arch->word_size, &ip) ||
          tacho_walk_strip (self, ip) != user->chain[i] || !tacho_walk_read (self, at, &at))
        break;
    }
  return 0;
}
