/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/unwind/cfi-rule.h"

#include <dwarf.h>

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

gboolean
tacho_cfi_find_rule (const TachoArch *arch, Dwarf_CFI *cfi, guint64 elf_addr, TachoRule *rule)
{
  g_autofree Dwarf_Frame *row = NULL;
  TachoCfiLocation return_addr;
  bool is_signal = false;
  gint64 offset;
  int column;

  if (dwarf_cfi_addrframe (cfi, elf_addr, &row) != 0 ||
      (column = dwarf_frame_info (row, NULL, NULL, &is_signal)) < 0 ||
      !tacho_cfi_get_location (row, arch->ip, &return_addr))
    return FALSE;

  /* Julia marks the root of a task by leaving the instruction pointer undefined, and for other
   * unwinders also names the frame pointer as the return address. */
  if (column != arch->ip && (return_addr.n_ops != 0 || return_addr.ops == NULL))
    return FALSE;

  if (is_signal)
    rule->flags |= TACHO_RULE_IS_PLANTED | TACHO_RULE_INTERRUPTS;
  if (return_addr.n_ops == 0)
    rule->kind = return_addr.ops != NULL ? TACHO_RULE_ENTRY : TACHO_RULE_NONE;
  else if (is_at_cfa (&return_addr, &offset) && offset == -(gint64) arch->word_size &&
           simplify (arch, row, rule))
    rule->kind = TACHO_RULE_CFI;
  else
    rule->kind = TACHO_RULE_COMPLEX;
  return TRUE;
}
