/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/unwind/cfi-rule.h"

#include <dwarf.h>
#include <string.h>

gboolean
tacho_cfi_get_location (Dwarf_Frame *row, guint reg, TachoCfiLocation *location)
{
  return dwarf_frame_register (row, (int) reg, location->storage, &location->ops,
                               &location->n_ops) == 0;
}

/* Whether the register is saved at the CFA plus *@offset. */
static gboolean
is_at_cfa (const TachoCfiLocation *location, gint64 *offset)
{
  if (location->n_ops != 2 || location->ops[0].atom != DW_OP_call_frame_cfa ||
      location->ops[1].atom != DW_OP_plus_uconst)
    return FALSE;
  *offset = (gint64) location->ops[1].number;
  return TRUE;
}

static gboolean
is_cfa (const TachoCfiLocation *location)
{
  return location->n_ops == 2 && location->ops[0].atom == DW_OP_call_frame_cfa &&
         location->ops[1].atom == DW_OP_stack_value;
}

static gboolean
simplify (const TachoArch *arch, Dwarf_Frame *row, TachoRule *rule)
{
  gint64 word_size = arch->word_size, offset;
  TachoCfiLocation location;
  Dwarf_Op *cfa;
  size_t n_ops;

  if (dwarf_frame_cfa (row, &cfa, &n_ops) != 0 || n_ops != 1 || cfa->atom != DW_OP_bregx ||
      cfa->number >= arch->n_regs || (gint32) cfa->number2 != (gint64) cfa->number2)
    return FALSE;
  rule->cfa_reg = (guint8) cfa->number;
  rule->cfa_offset = (gint32) cfa->number2;

  if (!tacho_cfi_get_location (row, arch->sp, &location) ||
      !(location.n_ops == 0 || is_cfa (&location)))
    return FALSE;
  for (guint i = 0; i < arch->n_saved_regs; i++)
    {
      if (!tacho_cfi_get_location (row, arch->saved_regs[i], &location))
        return FALSE;

      /* libdw calls rbx undefined in a function that leaves it alone. */
      if (location.n_ops == 0)
        continue;
      if (!is_at_cfa (&location, &offset) || offset % word_size != 0 ||
          offset / word_size <= G_MININT16 || offset / word_size > G_MAXINT16)
        return FALSE;
      rule->saved[i] = (gint16) (offset / word_size);
    }
  return TRUE;
}

static gboolean
is_frame_plain (const TachoArch *arch, const TachoRule *rule)
{
  static const gint16 nothing_saved[TACHO_MAX_SAVED_REGS];

  return rule->cfa_reg == arch->sp && rule->cfa_offset < G_MAXINT16 &&
         memcmp (rule->saved, nothing_saved, sizeof nothing_saved) == 0;
}

/* Fills in where the return address is, if a rule can say that. */
static gboolean
place_return_address (const TachoArch *arch, const TachoCfiLocation *location, int column,
                      TachoRule *rule)
{
  gint64 offset, word_size = arch->word_size;

  if (location->n_ops == 0)
    {
      rule->flags |= TACHO_RULE_RETURNS_BY_REG;
      rule->reload_offset = column;
      return TRUE;
    }
  if (!is_at_cfa (location, &offset))
    return FALSE;

  /* The tables of glibc's _dl_runtime_resolve leave out the two words that the PLT has pushed. */
  if (arch->link != 0 && offset == word_size && is_frame_plain (arch, rule))
    {
      rule->cfa_offset += 2 * (gint32) word_size;
      offset = -word_size;
    }
  if (offset > -word_size || offset < G_MININT32)
    return FALSE;
  rule->return_gap = (guint32) (-offset - word_size);
  return arch->link != 0 || rule->return_gap == 0;
}

/* Assembly that calls without a frame keeps its return address in another register than the link
 * register, and names that as its column. libdw calls such a register undefined. */
static gboolean
find_return_address (const TachoArch *arch, Dwarf_Frame *row, int column,
                     TachoCfiLocation *location, gboolean *is_undefined)
{
  if (column >= (int) arch->n_regs ||
      !tacho_cfi_get_location (row, arch->link != 0 ? (guint) column : arch->ip, location))
    return FALSE;
  *is_undefined =
      location->n_ops == 0 && location->ops != NULL && (arch->link == 0 || column >= arch->fp);

  /* Julia marks the root of a task by leaving the instruction pointer undefined, and for other
   * unwinders also names the frame pointer as the return address. */
  return arch->link != 0 || column == arch->ip || *is_undefined;
}

gboolean
tacho_cfi_find_rule (const TachoArch *arch, Dwarf_CFI *cfi, guint64 elf_addr, TachoRule *rule)
{
  g_autofree Dwarf_Frame *row = NULL;
  TachoCfiLocation return_addr;
  gboolean is_undefined;
  bool is_signal = false;
  int column;

  if (dwarf_cfi_addrframe (cfi, elf_addr, &row) != 0 ||
      (column = dwarf_frame_info (row, NULL, NULL, &is_signal)) < 0 ||
      !find_return_address (arch, row, column, &return_addr, &is_undefined))
    return FALSE;

  if (is_signal)
    rule->flags |= TACHO_RULE_IS_PLANTED | TACHO_RULE_INTERRUPTS;
  if (is_undefined)
    rule->kind = TACHO_RULE_ENTRY;
  else if (return_addr.n_ops == 0 && arch->link == 0)
    rule->kind = TACHO_RULE_NONE;
  else if (simplify (arch, row, rule) && place_return_address (arch, &return_addr, column, rule))
    rule->kind = TACHO_RULE_CFI;
  else
    rule->kind = TACHO_RULE_COMPLEX;
  return TRUE;
}
