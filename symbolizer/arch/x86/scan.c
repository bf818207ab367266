/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs x86 instructions for a scan. */
#include "symbolizer/arch/scan-path.h"
#include "symbolizer/arch/x86/parts.h"

#define PUSH_MEMORY_SIZE 6
#define MIN_MOVE_SIZE 2
#define MAX_MOVE_SIZE 4

static TachoValue
move_sp (TachoScan *self, TachoScanPath *path, int n_words)
{
  TachoValue *sp = &path->regs[self->arch->sp];

  *sp = tacho_scan_add (self, *sp, n_words * (gint64) self->arch->word_size);
  return *sp;
}

static TachoValue
pop (TachoScan *self, TachoScanPath *path)
{
  TachoValue value = tacho_scan_load (self, path, path->regs[self->arch->sp]);

  move_sp (self, path, 1);
  return value;
}

static TachoValue
get_address (TachoScan *self, const TachoScanPath *path, const ZydisDecodedOperand *operand)
{
  int reg = tacho_x86_get_reg (self->arch, operand->mem.base);

  if (reg < 0 || operand->mem.index != ZYDIS_REGISTER_NONE)
    return tacho_scan_unknown (self);
  return tacho_scan_get_address (self, path, (guint) reg, operand->mem.disp.value);
}

static TachoValue
read_operand (TachoScan *self, const TachoScanPath *path, const ZydisDecodedOperand *operand)
{
  int reg = operand->type == ZYDIS_OPERAND_TYPE_REGISTER
                ? tacho_x86_get_reg (self->arch, operand->reg.value)
                : -1;

  if (operand->size != self->arch->word_size * 8)
    return tacho_scan_unknown (self);
  if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
    return tacho_scan_load (self, path, get_address (self, path, operand));
  return reg >= 0 ? path->regs[reg] : tacho_scan_unknown (self);
}

static void
write_operand (TachoScan *self, TachoScanPath *path, const ZydisDecodedOperand *operand,
               TachoValue value)
{
  if (operand->size != self->arch->word_size * 8)
    value = tacho_scan_unknown (self);
  if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
    {
      int reg = tacho_x86_get_reg (self->arch, operand->reg.value);

      if (reg >= 0)
        tacho_scan_set_reg (self, path, (guint) reg, value);
    }
  else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && tacho_value_is_known (value))
    {
      TachoValue address = get_address (self, path, operand);

      if (address.base == path->regs[self->arch->sp].base ||
          address.base == path->regs[self->arch->fp].base)
        tacho_scan_store (path, address, value);
    }
}

static void
execute (TachoScan *self, TachoScanPath *path, const TachoX86Instruction *instruction)
{
  const ZydisDecodedOperand *first = &instruction->operands[0], *second = first + 1;
  ZydisMnemonic mnemonic = instruction->info.mnemonic;

  if (mnemonic == ZYDIS_MNEMONIC_PUSH)
    {
      TachoValue value = read_operand (self, path, first);

      tacho_scan_store (path, move_sp (self, path, -1), value);
    }
  else if (mnemonic == ZYDIS_MNEMONIC_POP)
    write_operand (self, path, first, pop (self, path));
  else if (mnemonic == ZYDIS_MNEMONIC_LEAVE)
    {
      path->regs[self->arch->sp] = path->regs[self->arch->fp];
      path->regs[self->arch->fp] = pop (self, path);
    }
  else if (mnemonic == ZYDIS_MNEMONIC_MOV)
    write_operand (self, path, first, read_operand (self, path, second));
  else if (mnemonic == ZYDIS_MNEMONIC_LEA)
    write_operand (self, path, first, get_address (self, path, second));
  else if ((mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB) &&
           second->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
    {
      gint64 amount = mnemonic == ZYDIS_MNEMONIC_ADD ? second->imm.value.s : -second->imm.value.s;

      write_operand (self, path, first,
                     tacho_scan_add (self, read_operand (self, path, first), amount));
    }
  else
    for (guint i = 0; i < instruction->info.operand_count; i++)
      if (instruction->operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
        write_operand (self, path, &instruction->operands[i], tacho_scan_unknown (self));
}

/* The head of a PLT jumps to the loader with two words on top of the return address. */
static gboolean
is_plt_head (TachoScan *self, guint64 jump_elf_addr)
{
  TachoX86Instruction push;

  return tacho_x86_decode (self->arch, self->code, jump_elf_addr - PUSH_MEMORY_SIZE, TRUE, &push) ==
             TACHO_FLOW_ON &&
         push.info.mnemonic == ZYDIS_MNEMONIC_PUSH && push.info.length == PUSH_MEMORY_SIZE;
}

/* A jump out of sight may be a tail call or only a switch, so it counts until a return is found.
 * One to the word that was just popped, as in Boost.Context, is a return, and then this says so. */
static gboolean
leave_by_jump (TachoScan *self, TachoScanPath *path, const ZydisDecodedOperand *operand)
{
  const TachoArch *arch = self->arch;
  TachoValue target = read_operand (self, path, operand);
  TachoValue popped = tacho_scan_add (self, path->regs[arch->sp], -(gint64) arch->word_size);

  if (target.loaded && popped.base == arch->sp && popped.offset >= 0 &&
      tacho_value_is_same (
          target, (TachoValue){ .base = arch->sp, .loaded = TRUE, .offset = popped.offset }))
    {
      path->regs[arch->sp] = popped;
      return tacho_scan_return (self, path);
    }
  if (self->rule->kind != TACHO_RULE_SCANNED && tacho_scan_leave (self, path) && !target.loaded &&
      target.base < arch->n_regs && target.offset == 0 && !path->sp_source.loaded)
    {
      self->rule->flags |= TACHO_RULE_JUMPS_BY_REG;
      self->rule->reload_offset = (gint32) target.base;
    }
  return FALSE;
}

static gboolean
moves_sp (const TachoScan *self, const TachoX86Instruction *instruction, guint operand)
{
  return instruction->info.mnemonic == ZYDIS_MNEMONIC_MOV &&
         instruction->operands[operand].type == ZYDIS_OPERAND_TYPE_REGISTER &&
         tacho_x86_get_reg (self->arch, instruction->operands[operand].reg.value) == self->arch->sp;
}

/* Whether @instruction takes another fibre's stack pointer right after giving away this one's.
 * That fibre was suspended by the same code, so what follows describes this stack's frame too. */
static gboolean
swaps_stacks (TachoScan *self, const TachoX86Instruction *instruction, guint64 elf_addr)
{
  TachoX86Instruction before;

  if (!moves_sp (self, instruction, 0))
    return FALSE;
  for (guint size = MIN_MOVE_SIZE; size <= MAX_MOVE_SIZE; size++)
    if (tacho_x86_decode (self->arch, self->code, elf_addr - size, TRUE, &before) ==
            TACHO_FLOW_ON &&
        before.info.length == size && moves_sp (self, &before, 1))
      return TRUE;
  return FALSE;
}

/* Generated code reaches a far address by loading it into a register just before the jump. */
static guint64
find_far_target (TachoScan *self, const ZydisDecodedOperand *operand, guint64 previous_elf_addr)
{
  TachoX86Instruction move;

  if (self->code->find_rule == NULL || operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
      tacho_x86_decode (self->arch, self->code, previous_elf_addr, TRUE, &move) != TACHO_FLOW_ON ||
      move.info.mnemonic != ZYDIS_MNEMONIC_MOV ||
      move.operands[0].type != ZYDIS_OPERAND_TYPE_REGISTER ||
      move.operands[0].reg.value != operand->reg.value ||
      move.operands[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
    return 0;
  return move.operands[1].imm.value.u;
}

gboolean
tacho_x86_follow (TachoScan *self, TachoScanPath *path)
{
  gboolean after_system_call = FALSE;
  guint64 here = 0;

  while (tacho_scan_visit (self, path))
    {
      guint64 previous = here;
      TachoX86Instruction instruction;
      TachoFlow flow =
          tacho_x86_decode (self->arch, self->code, path->elf_addr, TRUE, &instruction);
      guint64 target = instruction.target_elf_addr;

      here = path->elf_addr;
      path->elf_addr += instruction.info.length;
      switch (flow)
        {
        case TACHO_FLOW_ON:
          if (!swaps_stacks (self, &instruction, here))
            execute (self, path, &instruction);
          after_system_call = instruction.info.mnemonic == ZYDIS_MNEMONIC_SYSCALL ||
                              instruction.info.mnemonic == ZYDIS_MNEMONIC_INT;
          break;
        case TACHO_FLOW_CALL:
          if (path->elf_addr == self->goal_elf_addr)
            return tacho_scan_arrive (self, path);
          if (target == path->elf_addr) /* 32-bit code finds its own address so */
            tacho_scan_store (path, move_sp (self, path, -1), tacho_scan_unknown (self));
          else if (tacho_scan_has_tables (self, path->elf_addr))
            return FALSE;
          else
            tacho_scan_pass_call (self, path, target);
          break;
        case TACHO_FLOW_BRANCH:
          tacho_scan_branch (self, path, target);
          break;
        case TACHO_FLOW_JUMP:
          if (target == 0 && self->passes_jumps)
            break;
          if (target == 0 && is_plt_head (self, here))
            move_sp (self, path, 2);
          else if (target == 0 && previous != 0)
            target = find_far_target (self, &instruction.operands[0], previous);
          if (target != 0 && tacho_scan_leave_by_tables (self, path, target))
            return TRUE;
          if (target == 0 || tacho_scan_has_tables (self, target))
            return leave_by_jump (self, path, &instruction.operands[0]);
          path->elf_addr = target;
          break;
        case TACHO_FLOW_RETURN:
          return tacho_scan_return (self, path);
        case TACHO_FLOW_HALT:
          if (after_system_call && self->goal_elf_addr == 0)
            self->rule->flags |= TACHO_RULE_HALTS;
          return FALSE;
        case TACHO_FLOW_TRAP:
          return FALSE;
        }
    }
  return FALSE;
}
