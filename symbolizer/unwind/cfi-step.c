/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/unwind/cfi-step.h"

#include "symbolizer/unwind/cfi-rule.h"

#include <dwarf.h>

#define MAX_EXPRESSION_DEPTH 16

typedef struct
{
  const TachoWalk *walk;
  const TachoRegs *regs;
  guint64 cfa;
  guint64 stack[MAX_EXPRESSION_DEPTH];
  guint depth;
  TachoEnd status;
  guint64 unreadable_addr;
} Machine;

static void
stop (Machine *self, TachoEnd end)
{
  if (self->status == TACHO_STEPPED)
    self->status = end;
}

static void
push (Machine *self, guint64 value)
{
  if (self->depth == MAX_EXPRESSION_DEPTH)
    stop (self, TACHO_END_NO_RULE);
  else
    self->stack[self->depth++] = self->walk->arch->word_size == 4 ? (guint32) value : value;
}

static guint64
pop (Machine *self)
{
  if (self->depth > 0)
    return self->stack[--self->depth];
  stop (self, TACHO_END_NO_RULE);
  return 0;
}

static void
push_reg (Machine *self, guint64 reg, guint64 offset)
{
  if (reg < TACHO_MAX_DWARF_REGS && tacho_regs_has (self->regs, (guint) reg) &&
      !(reg == self->walk->arch->sp && self->regs->is_sp_low))
    push (self, self->regs->values[reg] + offset);
  else
    stop (self, TACHO_END_BAD_FRAME);
}

static void
dereference (Machine *self)
{
  guint64 runtime_addr = pop (self), value;

  if (tacho_walk_read (self->walk, runtime_addr, &value))
    push (self, value);
  else if (self->status == TACHO_STEPPED)
    {
      self->unreadable_addr = runtime_addr;
      stop (self, tacho_walk_explain (self->walk, self->regs, runtime_addr));
    }
}

static void
calculate (Machine *self, guint8 operation)
{
  guint64 right = pop (self), left = pop (self);

  if (operation == DW_OP_plus)
    push (self, left + right);
  else if (operation == DW_OP_minus)
    push (self, left - right);
  else if (operation == DW_OP_mul)
    push (self, left * right);
  else if (operation == DW_OP_and)
    push (self, left & right);
  else if (operation == DW_OP_shl && right < 64)
    push (self, left << right);
  else if (operation == DW_OP_ge)
    push (self, (gint64) left >= (gint64) right);
  else
    stop (self, TACHO_END_NO_RULE);
}

/* @is_value says whether the result is the value, unless the expression does; else its address. */
static TachoEnd
evaluate (Machine *self, const Dwarf_Op *ops, size_t n_ops, gboolean is_value, guint64 *result)
{
  self->depth = 0;
  self->status = TACHO_STEPPED;
  self->unreadable_addr = G_MAXUINT64;
  for (const Dwarf_Op *op = ops; op < ops + n_ops && self->status == TACHO_STEPPED; op++)
    if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
      push (self, op->atom - DW_OP_lit0);
    else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
      push (self, op->number);
    else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
      push_reg (self, op->atom - DW_OP_breg0, op->number);
    else if (op->atom == DW_OP_bregx)
      push_reg (self, op->number, op->number2);
    else if (op->atom == DW_OP_regx)
      {
        push_reg (self, op->number, 0);
        is_value = TRUE;
      }
    else if (op->atom == DW_OP_stack_value)
      is_value = TRUE;
    else if (op->atom == DW_OP_call_frame_cfa)
      push (self, self->cfa);
    else if (op->atom == DW_OP_plus_uconst)
      push (self, pop (self) + op->number);
    else if (op->atom == DW_OP_drop)
      pop (self);
    else if (op->atom == DW_OP_deref)
      dereference (self);
    else
      calculate (self, op->atom);

  if (!is_value)
    dereference (self);
  *result = pop (self);
  return self->status;
}

/* In a function that aligns its stack, GCC says where registers are saved by the frame pointer, and
 * goes on saying so after it has popped them all. What is left of the frame is small by then, and
 * the frame pointer lies outside it. */
static gboolean
is_popped (const TachoArch *arch, const TachoRegs *regs, guint64 cfa,
           const TachoCfiLocation *location)
{
  const guint64 largest_rest = 128;
  guint64 sp = regs->values[arch->sp];

  return !regs->in_call && cfa - sp <= largest_rest && regs->values[arch->fp] - sp >= cfa - sp &&
         location->ops[location->n_ops - 1].atom == DW_OP_breg0 + arch->fp;
}

static TachoEnd
step_by_row (const TachoWalk *walk, Dwarf_Frame *row, TachoRegs *regs)
{
  const TachoArch *arch = walk->arch;
  Machine machine = { .walk = walk, .regs = regs };
  guint return_reg = arch->link != 0 ? (guint) dwarf_frame_info (row, NULL, NULL, NULL) : arch->ip;
  TachoRegs caller = *regs;
  Dwarf_Op *ops;
  size_t n_ops;
  TachoEnd end;

  if (dwarf_frame_cfa (row, &ops, &n_ops) != 0)
    return TACHO_END_NO_RULE;
  end = evaluate (&machine, ops, n_ops, TRUE, &machine.cfa);
  if (end != TACHO_STEPPED)
    return end;

  tacho_regs_set (&caller, arch->sp, machine.cfa);
  for (guint reg = 0; reg < arch->n_regs; reg++)
    {
      TachoCfiLocation location;
      guint64 value;

      if (!tacho_cfi_get_location (row, reg, &location))
        return TACHO_END_NO_RULE;
      if (location.n_ops == 0 ||
          (reg != return_reg && reg != arch->sp && is_popped (arch, regs, machine.cfa, &location)))
        continue;
      end = evaluate (&machine, location.ops, location.n_ops, FALSE, &value);
      if (end == TACHO_STEPPED)
        tacho_regs_set (&caller, reg, value);
      else if (reg == return_reg || reg == arch->sp || end == TACHO_END_NO_RULE)
        return end;
      else if (machine.unreadable_addr >= regs->values[arch->sp]) /* else it was popped */
        tacho_regs_forget (&caller, reg);
    }
  if (!tacho_regs_has (&caller, return_reg))
    return TACHO_END_BAD_FRAME;
  tacho_walk_return_to (walk, &caller, caller.values[return_reg], 0, caller.values[arch->sp]);
  *regs = caller;
  return TACHO_STEPPED;
}

TachoEnd
tacho_cfi_step (const TachoWalk *walk, const TachoPlace *place, TachoRegs *regs)
{
  TachoModule *module = place->region->module;
  g_autofree Dwarf_Frame *row = NULL;
  Dwarf_CFI *cfi;
  TachoFde fde;
  TachoEnd end;

  tacho_module_blame (module);
  cfi = tacho_module_find_eh_frame (module, place->elf_addr, &fde);
  if (cfi == NULL)
    cfi = tacho_module_find_debug_frame (module, place->elf_addr, &fde);
  if (cfi == NULL || dwarf_cfi_addrframe (cfi, place->elf_addr, &row) != 0)
    return TACHO_END_NO_RULE;
  end = step_by_row (walk, row, regs);
  if (end == TACHO_STEPPED)
    regs->in_call = (place->rule.flags & TACHO_RULE_INTERRUPTS) == 0;
  return end;
}
