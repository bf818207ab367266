/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns the end of a scan's path into a rule. */
#include "symbolizer/arch/scan-path.h"

/* What an earlier path that ended in a jump may have said. */
#define PLACE_FLAGS                                                                                \
  ((guint32) (TACHO_RULE_FP_AT_FP | TACHO_RULE_RELOADS_SP | TACHO_RULE_JUMPS_BY_REG |              \
              TACHO_RULE_RETURNS_BY_REG | TACHO_RULE_HAS_RECORD | TACHO_RULE_IS_CFA_LOW))

static gint16
find_saved (const TachoScan *self, TachoValue value, guint reg)
{
  gint32 words = (value.offset - self->rule->cfa_offset) / (gint32) self->arch->word_size;

  if (tacho_value_is_same (value, (TachoValue){ .base = reg }))
    return TACHO_SAVED_SAME;
  if (value.loaded && value.base == self->rule->cfa_reg && words < 0 && words > G_MININT16)
    return (gint16) words;
  return TACHO_SAVED_LOST;
}

/* Where @path has put what was in @reg, in bytes from the stack pointer at its start; or 0. */
static gint32
find_store (const TachoScan *self, const TachoScanPath *path, guint reg)
{
  gint32 offset = 0;

  for (guint i = 0; i < path->n_stores; i++)
    if (tacho_value_is_same (path->stores[i].value, (TachoValue){ .base = reg }) &&
        path->stores[i].address.base == self->arch->sp)
      offset = path->stores[i].address.offset;
  return offset;
}

/* A return takes its address from the top of the stack. */
static gboolean
place_popped_address (TachoScan *self, const TachoScanPath *path)
{
  const TachoArch *arch = self->arch;
  TachoValue sp = path->regs[arch->sp];
  TachoValue return_addr = tacho_scan_load (self, path, sp);

  /* Where calls are aligned, a function returns from higher up than it calls. Otherwise this path
   * ran on past a call that never returns, into the next function. */
  if (arch->call_alignment > arch->word_size && tacho_value_is_at_or_below (sp, path->sp_at_call))
    return FALSE;
  if (!return_addr.loaded || (return_addr.base == arch->sp && return_addr.offset < 0))
    return FALSE;
  self->rule->flags &= ~PLACE_FLAGS;
  self->rule->cfa_reg = (guint8) return_addr.base;
  self->rule->cfa_offset = return_addr.offset + (gint32) arch->word_size;
  return TRUE;
}

/* A return takes its address from the link register, and leaves the stack pointer alone. */
static gboolean
place_linked_address (TachoScan *self, const TachoScanPath *path)
{
  const TachoArch *arch = self->arch;
  TachoValue cfa = path->regs[arch->sp], return_addr = path->regs[arch->link];
  gint32 end = return_addr.offset + (gint32) arch->word_size;
  gboolean is_known_cfa = tacho_value_is_known (cfa) && !cfa.loaded;
  TachoRule rule = *self->rule;

  if (!tacho_value_is_known (return_addr) || (cfa.base == arch->sp && cfa.offset < 0))
    return FALSE;
  rule.flags &= ~PLACE_FLAGS;
  if (!return_addr.loaded)
    {
      if (!is_known_cfa || cfa.base == TACHO_RELOADED_SP || return_addr.base >= arch->sp ||
          return_addr.offset != 0)
        return FALSE;
      rule.flags |= TACHO_RULE_RETURNS_BY_REG;
      rule.reload_offset = (gint32) return_addr.base;
      end = cfa.offset;
    }
  else if ((return_addr.base == arch->sp && return_addr.offset < 0) ||
           find_store (self, path, arch->link) != 0)
    return FALSE; /* The second has lost count, as in a loop that probes the stack. */
  else if (!is_known_cfa || cfa.base != return_addr.base)
    {
      /* V8 drops as many arguments as it was given. */
      if (return_addr.base != arch->fp)
        return FALSE;
      cfa = (TachoValue){ .base = arch->fp, .offset = end };
      rule.flags |= TACHO_RULE_IS_CFA_LOW;
    }
  if (end > cfa.offset)
    return FALSE;
  rule.cfa_reg = (guint8) cfa.base;
  rule.cfa_offset = cfa.offset;
  rule.return_gap = (guint32) (cfa.offset - end);
  *self->rule = rule;
  return TRUE;
}

gboolean
tacho_scan_leave (TachoScan *self, TachoScanPath *path)
{
  const TachoArch *arch = self->arch;
  TachoRule *rule = self->rule;

  if (self->goal_elf_addr != 0 ||
      !(arch->link != 0 ? place_linked_address (self, path) : place_popped_address (self, path)))
    return FALSE;
  rule->kind = TACHO_RULE_SCANNED;
  for (guint i = 0; i < arch->n_saved_regs; i++)
    rule->saved[i] = find_saved (self, path->regs[arch->saved_regs[i]], arch->saved_regs[i]);
  if (tacho_arch_saves_record (arch, rule))
    rule->flags |= TACHO_RULE_HAS_RECORD;
  if (rule->cfa_reg == TACHO_RELOADED_SP)
    {
      rule->flags |= TACHO_RULE_RELOADS_SP;
      rule->cfa_reg = (guint8) path->sp_source.base;
      rule->reload_offset = path->sp_source.offset;
    }

  /* V8's bytecode handlers leave by the stack pointer, but reload the frame pointer through itself.
   */
  if (tacho_value_is_same (path->regs[arch->fp], (TachoValue){ .base = arch->fp, .loaded = TRUE }))
    rule->flags |= TACHO_RULE_FP_AT_FP;
  return TRUE;
}

gboolean
tacho_scan_arrive (TachoScan *self, const TachoScanPath *path)
{
  const TachoArch *arch = self->arch;
  const gint32 word_size = (gint32) arch->word_size, call_size = (gint32) arch->call_size;
  gint32 link_offset = arch->link != 0 ? find_store (self, path, arch->link) : 0;
  gboolean has_record =
      link_offset < 0 &&
      tacho_value_is_same (path->regs[arch->fp],
                           (TachoValue){ .base = arch->sp, .offset = link_offset - word_size });
  guint8 base = has_record ? arch->fp : arch->sp;
  TachoRule *rule = self->rule;

  /* From anywhere else in the function, the distance would leave the call unaligned, or the link
   * register would not be saved. */
  if (!tacho_value_is_at_or_below (path->regs[base], (TachoValue){ .base = arch->sp }) ||
      (!has_record && (call_size - path->regs[base].offset) % (gint32) arch->call_alignment != 0) ||
      (arch->link != 0 && link_offset >= 0 &&
       !tacho_value_is_same (path->regs[arch->link], (TachoValue){ .base = arch->link })))
    return FALSE;

  rule->kind = TACHO_RULE_SCANNED;
  rule->flags &= ~PLACE_FLAGS;
  rule->cfa_reg = base;
  rule->cfa_offset = call_size - path->regs[base].offset;
  rule->return_gap = link_offset < 0 ? (guint32) (-link_offset - word_size) : 0;
  if (has_record)
    rule->flags |= TACHO_RULE_HAS_RECORD;
  if (arch->link != 0 && link_offset >= 0)
    {
      rule->flags |= TACHO_RULE_RETURNS_BY_REG;
      rule->reload_offset = arch->link;
    }
  for (guint i = 0; i < arch->n_saved_regs; i++)
    {
      guint reg = arch->saved_regs[i];
      gint32 offset = find_store (self, path, reg), words = (offset - call_size) / word_size;

      if (offset != 0 && words > G_MININT16)
        rule->saved[i] = (gint16) words;
      else
        rule->saved[i] = tacho_value_is_same (path->regs[reg], (TachoValue){ .base = reg })
                             ? TACHO_SAVED_SAME
                             : TACHO_SAVED_LOST;
    }
  return TRUE;
}

/* Around vfork, whose child uses the same stack, the return address waits in a register. */
static gboolean
leave_by_register (TachoScan *self, const TachoScanPath *path)
{
  const TachoArch *arch = self->arch;
  TachoValue sp = path->regs[arch->sp], target = tacho_scan_load (self, path, sp);

  if (self->goal_elf_addr != 0 || arch->link != 0 || target.loaded || target.base >= arch->n_regs ||
      target.offset != 0 || tacho_value_is_known (path->sp_at_call) ||
      !tacho_value_is_same (sp,
                            (TachoValue){ .base = arch->sp, .offset = -(gint32) arch->word_size }))
    return FALSE;
  *self->rule =
      (TachoRule){ self->rule->offset_to_addr, .cfa_reg = arch->sp, .kind = TACHO_RULE_SCANNED,
                   .flags =
                       (self->rule->flags & ~(TACHO_RULE_JUMPS_BY_REG | TACHO_RULE_RELOADS_SP)) |
                       TACHO_RULE_RETURNS_BY_REG,
                   .reload_offset = (gint32) target.base };
  return TRUE;
}

gboolean
tacho_scan_return (TachoScan *self, TachoScanPath *path)
{
  if (!tacho_scan_leave (self, path) && !leave_by_register (self, path))
    return FALSE;
  self->rule->flags |= TACHO_RULE_RETURNS;
  self->kept_regs = TACHO_REG_BIT (self->arch->sp);
  for (guint reg = 0; reg < self->arch->n_regs; reg++)
    self->kept_regs |= (guint64) tacho_value_is_same (path->regs[reg], (TachoValue){ .base = reg })
                       << reg;
  return TRUE;
}

/* PHP's generated code runs in the frame of its interpreter, and jumps back into the middle of that
 * function. The tables there describe the frame. */
gboolean
tacho_scan_leave_by_tables (TachoScan *self, TachoScanPath *path, guint64 target)
{
  const TachoArch *arch = self->arch;
  gint32 word_size = (gint32) arch->word_size;
  TachoRule there;
  TachoValue cfa;

  if (self->code->find_rule == NULL ||
      !self->code->find_rule (self->code->source, target, &there) ||
      (there.cfa_reg == arch->sp && there.cfa_offset == (gint32) arch->call_size))
    return FALSE;
  cfa = tacho_scan_add (self, path->regs[there.cfa_reg], there.cfa_offset);
  for (guint i = 0; i < arch->n_saved_regs; i++)
    if (there.saved[i] == TACHO_SAVED_LOST)
      path->regs[arch->saved_regs[i]] = tacho_scan_unknown (self);
    else if (there.saved[i] != TACHO_SAVED_SAME)
      path->regs[arch->saved_regs[i]] = tacho_scan_load (
          self, path, tacho_scan_add (self, cfa, (gint64) there.saved[i] * word_size));
  if (arch->link != 0 && !(there.flags & TACHO_RULE_RETURNS_BY_REG))
    path->regs[arch->link] = tacho_scan_load (
        self, path, tacho_scan_add (self, cfa, -(gint64) there.return_gap - word_size));
  path->regs[arch->sp] = tacho_scan_add (self, cfa, -(gint64) arch->call_size);
  return tacho_scan_return (self, path);
}
