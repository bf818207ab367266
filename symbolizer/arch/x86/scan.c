/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Derives a rule for code without unwind tables, such as gcc's crt stubs, the PLT of lld and mold,
 * V8's builtins and hand-written assembly. It runs the code forward on symbolic values until it
 * returns, and sees where the return address and the saved registers then came from. */
#include "base/map.h"
#include "symbolizer/arch/x86/decode.h"

#define MAX_INSTRUCTIONS 16000 /* over all paths */
#define SHORT_FUNCTION 128     /* instructions */
#define MAX_INSTRUCTIONS_FROM_START 400
#define MAX_CALLEES 8 /* that are followed for one address */
#define MAX_WAITING_PATHS 32
#define MAX_STORES 32
#define MAX_OFFSET (1 << 28)
#define PUSH_MEMORY_SIZE 6
#define MIN_MOVE_SIZE 2
#define MAX_MOVE_SIZE 4
#define MAX_LOOK_BACK 2048 /* bytes, for the start of a function */
#define MAX_STARTS 64
#define RELOADED_SP TACHO_MAX_DWARF_REGS /* a base: the stack pointer, once read from the frame */

/* A register as it was at the start plus @offset, or with @loaded the word at that address.
 * Bases past RELOADED_SP stand for values that are not known. */
typedef struct
{
  guint32 base : 31;
  guint32 loaded : 1;
  gint32 offset;
} Value;

typedef struct
{
  guint64 elf_addr;
  Value regs[TACHO_MAX_DWARF_REGS];
  struct
  {
    Value address;
    Value value;
  } stores[MAX_STORES];
  guint n_stores;
  Value sp_at_call; /* the highest, of the calls that may not return */
  Value sp_source;  /* what RELOADED_SP stands for, if it is loaded */
} Path;

typedef struct
{
  guint64 elf_addrs[MAX_CALLEES];
  guint32 kept_regs[MAX_CALLEES]; /* a bit for each; 0 unless it is seen to return */
  guint count;
} Callees;

typedef struct
{
  const TachoArch *arch;
  const TachoMachineCode *code;
  TachoRule *rule;
  guint64 goal_elf_addr; /* the return address to reach from a function's start, or 0 */
  gboolean passes_jumps;
  gboolean passed_a_call;
  guint32 kept_regs; /* as they were at the start, at the return that was found */
  Callees *callees;  /* those that were followed; NULL if none are to be */
  guint32 n_unknowns;
  TachoMap visited;
  Path waiting[MAX_WAITING_PATHS];
  guint n_waiting;
} Scan;

static Value
unknown (Scan *self)
{
  return (Value){ .base = RELOADED_SP + 1 + self->n_unknowns++ };
}

static gboolean
is_known (Value value)
{
  return value.base <= RELOADED_SP;
}

static gboolean
is_same (Value a, Value b)
{
  return a.base == b.base && a.loaded == b.loaded && a.offset == b.offset;
}

static gboolean
is_at_or_below (Value a, Value b)
{
  return a.base == b.base && a.loaded == b.loaded && a.offset <= b.offset;
}

static Value
add (Scan *self, Value value, gint64 amount)
{
  if (value.loaded || ABS (amount) > MAX_OFFSET || ABS (value.offset) > MAX_OFFSET)
    return unknown (self);
  value.offset += (gint32) amount;
  return value;
}

static Value
load (Scan *self, const Path *path, Value address)
{
  for (guint i = 0; i < path->n_stores; i++)
    if (is_same (path->stores[i].address, address))
      return path->stores[i].value;
  if (address.loaded || !is_known (address))
    return unknown (self);
  address.loaded = TRUE;
  return address;
}

static void
store (Path *path, Value address, Value value)
{
  guint i = 0;

  while (i < path->n_stores && !is_same (path->stores[i].address, address))
    i++;
  if (i == MAX_STORES)
    return;
  path->stores[i].address = address;
  path->stores[i].value = value;
  path->n_stores = MAX (path->n_stores, i + 1);
}

/* Gives the stack pointer a base of its own once it was loaded, so that pushes and pops match. */
static Value
move_sp (Scan *self, Path *path, int n_words)
{
  Value *sp = &path->regs[self->arch->sp];

  *sp = add (self, *sp, n_words * (gint64) self->arch->word_size);
  return *sp;
}

static Value
pop (Scan *self, Path *path)
{
  Value value = load (self, path, path->regs[self->arch->sp]);

  move_sp (self, path, 1);
  return value;
}

static Value
get_address (Scan *self, const Path *path, const ZydisDecodedOperand *operand)
{
  int reg = tacho_x86_get_reg (self->arch, operand->mem.base);

  if (reg < 0 || operand->mem.index != ZYDIS_REGISTER_NONE)
    return unknown (self);
  if (reg == (int) self->arch->fp && operand->mem.disp.value < 0 && self->goal_elf_addr == 0 &&
      is_same (path->regs[reg], (Value){ .base = self->arch->fp }))
    self->rule->flags |= TACHO_RULE_USES_FP;
  return add (self, path->regs[reg], operand->mem.disp.value);
}

static Value
read_operand (Scan *self, const Path *path, const ZydisDecodedOperand *operand)
{
  int reg = operand->type == ZYDIS_OPERAND_TYPE_REGISTER
                ? tacho_x86_get_reg (self->arch, operand->reg.value)
                : -1;

  if (operand->size != self->arch->word_size * 8)
    return unknown (self);
  if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
    return load (self, path, get_address (self, path, operand));
  return reg >= 0 ? path->regs[reg] : unknown (self);
}

static void
write_operand (Scan *self, Path *path, const ZydisDecodedOperand *operand, Value value)
{
  if (operand->size != self->arch->word_size * 8)
    value = unknown (self);
  if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
    {
      int reg = tacho_x86_get_reg (self->arch, operand->reg.value);

      /* Assembly that aligns its stack keeps the old pointer in its frame, as in libjpeg-turbo.
       * One from anywhere else is a switch to another stack. */
      if (reg == (int) self->arch->sp && value.loaded && !path->sp_source.loaded &&
          (value.base == self->arch->sp || value.base == self->arch->fp))
        {
          path->sp_source = value;
          value = (Value){ .base = RELOADED_SP };
        }
      if (reg >= 0)
        path->regs[reg] = value;
    }
  else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && is_known (value))
    {
      Value address = get_address (self, path, operand);

      if (address.base == path->regs[self->arch->sp].base ||
          address.base == path->regs[self->arch->fp].base)
        store (path, address, value);
    }
}

static void
execute (Scan *self, Path *path, const TachoX86Instruction *instruction)
{
  const ZydisDecodedOperand *first = &instruction->operands[0], *second = first + 1;
  ZydisMnemonic mnemonic = instruction->info.mnemonic;

  if (mnemonic == ZYDIS_MNEMONIC_PUSH)
    {
      Value value = read_operand (self, path, first);

      store (path, move_sp (self, path, -1), value);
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

      write_operand (self, path, first, add (self, read_operand (self, path, first), amount));
    }
  else
    for (guint i = 0; i < instruction->info.operand_count; i++)
      if (instruction->operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
        write_operand (self, path, &instruction->operands[i], unknown (self));
}

static gboolean follow_all (Scan *self, guint64 elf_addr, gboolean after_call);

static gboolean
has_tables (Scan *self, guint64 elf_addr)
{
  return self->code->has_tables != NULL && self->code->has_tables (self->code->source, elf_addr);
}

static void
begin (Scan *self, const TachoArch *arch, const TachoMachineCode *code, TachoRule *rule)
{
  self->arch = arch;
  self->code = code;
  self->rule = rule;
  self->goal_elf_addr = 0;
  self->passes_jumps = self->passed_a_call = FALSE;
  self->callees = NULL;
}

/* Returns the registers that it leaves alone, the stack pointer among them, or 0. */
static guint32
follow_callee (Scan *self, guint64 elf_addr)
{
  TachoRule rule = { .kind = TACHO_RULE_NONE };
  Callees *callees = self->callees;
  guint i = 0;
  Scan inner;

  if (callees == NULL || elf_addr == 0 || has_tables (self, elf_addr))
    return 0;
  while (i < callees->count && callees->elf_addrs[i] != elf_addr)
    i++;
  if (i == callees->count && i < MAX_CALLEES)
    {
      callees->elf_addrs[callees->count++] = elf_addr;
      begin (&inner, self->arch, self->code, &rule);
      inner.callees = callees;
      callees->kept_regs[i] = follow_all (&inner, elf_addr, FALSE) ? inner.kept_regs : 0;
    }
  return i < MAX_CALLEES ? callees->kept_regs[i] : 0;
}

/* @target is 0 if it is not known. */
static void
pass_call (Scan *self, Path *path, guint64 target)
{
  const TachoArch *arch = self->arch;
  guint32 kept_regs = follow_callee (self, target);

  self->passed_a_call = TRUE;
  for (guint reg = 0; reg < arch->n_regs; reg++)
    if (reg != arch->sp && ((arch->saved_mask | kept_regs) & 1U << reg) == 0)
      path->regs[reg] = unknown (self);
  if (kept_regs == 0 && !is_at_or_below (path->regs[arch->sp], path->sp_at_call))
    path->sp_at_call = path->regs[arch->sp];
}

static gint16
find_saved (const Scan *self, Value value, guint reg)
{
  gint32 words = (value.offset - self->rule->cfa_offset) / (gint32) self->arch->word_size;

  if (is_same (value, (Value){ .base = reg }))
    return TACHO_SAVED_SAME;
  if (value.loaded && value.base == self->rule->cfa_reg && words < 0 && words > G_MININT16)
    return (gint16) words;
  return TACHO_SAVED_LOST;
}

/* Fills the rule for a return at the end of @path. */
static gboolean
leave (Scan *self, Path *path)
{
  const TachoArch *arch = self->arch;
  Value sp = path->regs[arch->sp];
  Value return_addr = load (self, path, sp);

  if (self->goal_elf_addr != 0)
    return FALSE;

  /* Where calls are aligned, a function returns from higher up than it calls. Otherwise this path
   * ran on past a call that never returns, into the next function. */
  if (arch->call_alignment > arch->word_size && is_at_or_below (sp, path->sp_at_call))
    return FALSE;
  if (!return_addr.loaded || (return_addr.base == arch->sp && return_addr.offset < 0))
    return FALSE;

  self->rule->kind = TACHO_RULE_SCANNED;
  self->rule->flags &= ~(TACHO_RULE_FP_AT_FP | TACHO_RULE_RELOADS_SP | TACHO_RULE_JUMPS_BY_REG);
  self->rule->cfa_reg = (guint8) return_addr.base;
  self->rule->cfa_offset = return_addr.offset + (gint32) arch->word_size;
  for (guint i = 0; i < arch->n_saved_regs; i++)
    self->rule->saved[i] = find_saved (self, path->regs[arch->saved_regs[i]], arch->saved_regs[i]);
  if (return_addr.base == RELOADED_SP)
    {
      self->rule->flags |= TACHO_RULE_RELOADS_SP;
      self->rule->cfa_reg = (guint8) path->sp_source.base;
      self->rule->reload_offset = path->sp_source.offset;
    }

  /* V8's bytecode handlers leave by the stack pointer, but reload the frame pointer through itself.
   */
  if (is_same (path->regs[arch->fp], (Value){ .base = arch->fp, .loaded = TRUE }))
    self->rule->flags |= TACHO_RULE_FP_AT_FP;
  return TRUE;
}

/* Fills the rule for the call at the end of @path, which began at the function's start. */
static gboolean
arrive (Scan *self, const Path *path)
{
  const TachoArch *arch = self->arch;
  Value sp = path->regs[arch->sp];
  gint32 word_size = (gint32) arch->word_size;

  /* From anywhere else in the function, the distance would leave the call unaligned. */
  if (!is_at_or_below (sp, (Value){ .base = arch->sp }) ||
      (word_size - sp.offset) % (gint32) arch->call_alignment != 0)
    return FALSE;

  self->rule->kind = TACHO_RULE_SCANNED;
  self->rule->cfa_reg = arch->sp;
  self->rule->cfa_offset = word_size - sp.offset;
  for (guint i = 0; i < arch->n_saved_regs; i++)
    {
      Value original = { .base = arch->saved_regs[i] };

      self->rule->saved[i] =
          is_same (path->regs[original.base], original) ? TACHO_SAVED_SAME : TACHO_SAVED_LOST;
      for (guint k = 0; k < path->n_stores; k++)
        if (is_same (path->stores[k].value, original) && path->stores[k].address.base == arch->sp)
          self->rule->saved[i] = (gint16) (path->stores[k].address.offset / word_size - 1);
    }
  return TRUE;
}

/* The head of a PLT jumps to the loader with two words on top of the return address. */
static gboolean
is_plt_head (Scan *self, guint64 jump_elf_addr)
{
  TachoX86Instruction push;

  return tacho_x86_decode (self->arch, self->code, jump_elf_addr - PUSH_MEMORY_SIZE, TRUE, &push) ==
             TACHO_FLOW_ON &&
         push.info.mnemonic == ZYDIS_MNEMONIC_PUSH && push.info.length == PUSH_MEMORY_SIZE;
}

/* Around vfork, whose child uses the same stack, the return address waits in a register. */
static gboolean
leave_by_register (Scan *self, const Path *path)
{
  const TachoArch *arch = self->arch;
  Value sp = path->regs[arch->sp], target = load (self, path, sp);

  if (self->goal_elf_addr != 0 || target.loaded || target.base >= arch->n_regs ||
      target.offset != 0 || is_known (path->sp_at_call) ||
      !is_same (sp, (Value){ .base = arch->sp, .offset = -(gint32) arch->word_size }))
    return FALSE;
  *self->rule =
      (TachoRule){ self->rule->offset_to_addr, .cfa_reg = arch->sp, .kind = TACHO_RULE_SCANNED,
                   .flags =
                       (self->rule->flags & ~(TACHO_RULE_JUMPS_BY_REG | TACHO_RULE_RELOADS_SP)) |
                       TACHO_RULE_RETURNS_BY_REG,
                   .reload_offset = (gint32) target.base };
  return TRUE;
}

static gboolean
leave_by_return (Scan *self, Path *path)
{
  if (!leave (self, path) && !leave_by_register (self, path))
    return FALSE;
  self->rule->flags |= TACHO_RULE_RETURNS;
  self->kept_regs = 1U << self->arch->sp;
  for (guint reg = 0; reg < self->arch->n_regs; reg++)
    self->kept_regs |= (guint32) is_same (path->regs[reg], (Value){ .base = reg }) << reg;
  return TRUE;
}

/* A jump out of sight may be a tail call or only a switch, so it counts until a return is found.
 * One to the word that was just popped, as in Boost.Context, is a return, and then this says so. */
static gboolean
leave_by_jump (Scan *self, Path *path, const ZydisDecodedOperand *operand)
{
  const TachoArch *arch = self->arch;
  Value target = read_operand (self, path, operand);
  Value popped = add (self, path->regs[arch->sp], -(gint64) arch->word_size);

  if (target.loaded && popped.base == arch->sp && popped.offset >= 0 &&
      is_same (target, (Value){ .base = arch->sp, .loaded = TRUE, .offset = popped.offset }))
    {
      path->regs[arch->sp] = popped;
      return leave_by_return (self, path);
    }
  if (self->rule->kind != TACHO_RULE_SCANNED && leave (self, path) && !target.loaded &&
      target.base < arch->n_regs && target.offset == 0 && !path->sp_source.loaded)
    {
      self->rule->flags |= TACHO_RULE_JUMPS_BY_REG;
      self->rule->reload_offset = (gint32) target.base;
    }
  return FALSE;
}

static gboolean
moves_sp (const Scan *self, const TachoX86Instruction *instruction, guint operand)
{
  return instruction->info.mnemonic == ZYDIS_MNEMONIC_MOV &&
         instruction->operands[operand].type == ZYDIS_OPERAND_TYPE_REGISTER &&
         tacho_x86_get_reg (self->arch, instruction->operands[operand].reg.value) == self->arch->sp;
}

/* Whether @instruction takes another fibre's stack pointer right after giving away this one's.
 * That fibre was suspended by the same code, so what follows describes this stack's frame too. */
static gboolean
swaps_stacks (Scan *self, const TachoX86Instruction *instruction, guint64 elf_addr)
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

/* PHP's generated code runs in the frame of its interpreter, and jumps back into the middle of that
 * function. The tables there describe the frame. */
static gboolean
leave_by_tables (Scan *self, Path *path, guint64 target)
{
  const TachoArch *arch = self->arch;
  gint32 word_size = (gint32) arch->word_size;
  TachoRule there;
  Value cfa;

  if (self->code->find_rule == NULL ||
      !self->code->find_rule (self->code->source, target, &there) ||
      (there.cfa_reg == arch->sp && there.cfa_offset == word_size))
    return FALSE;
  cfa = add (self, path->regs[there.cfa_reg], there.cfa_offset);
  for (guint i = 0; i < arch->n_saved_regs; i++)
    if (there.saved[i] == TACHO_SAVED_LOST)
      path->regs[arch->saved_regs[i]] = unknown (self);
    else if (there.saved[i] != TACHO_SAVED_SAME)
      path->regs[arch->saved_regs[i]] =
          load (self, path, add (self, cfa, (gint64) there.saved[i] * word_size));
  path->regs[arch->sp] = add (self, cfa, -word_size);
  return leave_by_return (self, path);
}

/* Generated code reaches a far address by loading it into a register just before the jump. */
static guint64
find_far_target (Scan *self, const ZydisDecodedOperand *operand, guint64 previous_elf_addr)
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

/* A path that has lost the stack pointer must not bar the way for one that still has it. */
static guint64
get_visit_key (const Scan *self, const Path *path, guint64 elf_addr)
{
  return elf_addr * 2 + is_known (path->regs[self->arch->sp]);
}

/* Goes one way at a branch and leaves the other for later. The end of a long function, such as
 * OpenBLAS's kernels of 100 KiB, is reached soonest by the branches that skip its loops. */
static void
branch (Scan *self, Path *path, guint64 target)
{
  guint64 other = target;

  if (tacho_map_get (&self->visited, get_visit_key (self, path, target)) ||
      has_tables (self, target))
    return;
  if (self->visited.count > SHORT_FUNCTION && self->goal_elf_addr == 0 && target > path->elf_addr)
    {
      other = path->elf_addr;
      path->elf_addr = target;
    }
  if (self->n_waiting < MAX_WAITING_PATHS)
    {
      self->waiting[self->n_waiting] = *path;
      self->waiting[self->n_waiting++].elf_addr = other;
    }
}

/* Returns whether it reached a return, or the goal. */
static gboolean
follow (Scan *self, Path *path)
{
  guint most = self->goal_elf_addr != 0 ? MAX_INSTRUCTIONS_FROM_START : MAX_INSTRUCTIONS;
  gboolean after_system_call = FALSE;
  guint64 here = 0;

  while (self->visited.count < most &&
         !tacho_map_get (&self->visited, get_visit_key (self, path, path->elf_addr)))
    {
      guint64 previous = here;
      TachoX86Instruction instruction;
      TachoFlow flow =
          tacho_x86_decode (self->arch, self->code, path->elf_addr, TRUE, &instruction);
      guint64 target = instruction.target_elf_addr;

      here = path->elf_addr;
      tacho_map_set (&self->visited, get_visit_key (self, path, here), TRUE);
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
            return arrive (self, path);
          if (target == path->elf_addr) /* 32-bit code finds its own address so */
            store (path, move_sp (self, path, -1), unknown (self));
          else if (has_tables (self, path->elf_addr))
            return FALSE;
          else
            pass_call (self, path, target);
          break;
        case TACHO_FLOW_BRANCH:
          branch (self, path, target);
          break;
        case TACHO_FLOW_JUMP:
          if (target == 0 && self->passes_jumps)
            break;
          if (target == 0 && is_plt_head (self, here))
            move_sp (self, path, 2);
          else if (target == 0 && previous != 0)
            target = find_far_target (self, &instruction.operands[0], previous);
          if (target != 0 && leave_by_tables (self, path, target))
            return TRUE;
          if (target == 0 || has_tables (self, target))
            return leave_by_jump (self, path, &instruction.operands[0]);
          path->elf_addr = target;
          break;
        case TACHO_FLOW_RETURN:
          return leave_by_return (self, path);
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

static gboolean
follow_all (Scan *self, guint64 elf_addr, gboolean after_call)
{
  Path path = { .elf_addr = elf_addr };
  guint64 target = 0;
  gboolean done;

  self->n_unknowns = 0;
  self->n_waiting = 0;
  self->visited = (TachoMap){ 0 };
  for (guint reg = 0; reg < TACHO_MAX_DWARF_REGS; reg++)
    path.regs[reg].base = reg;
  path.sp_at_call = unknown (self);
  if (after_call && self->callees != NULL)
    tacho_arch_follows_call (self->arch, self->code, elf_addr, &target);
  if (after_call)
    pass_call (self, &path, target);

  while (!(done = follow (self, &path)) && self->n_waiting > 0)
    path = self->waiting[--self->n_waiting];
  tacho_map_clear (&self->visited);
  return done;
}

/* A function that never returns, such as musl's callers of main and of a thread's function, shows
 * its frame only on the way from its start. That is one of the places where no code falls into. */
static void
follow_from_start (Scan *self, guint64 return_elf_addr)
{
  guint64 at = return_elf_addr - MIN (return_elf_addr, MAX_LOOK_BACK);
  guint64 starts[MAX_STARTS], target;
  guint n_starts = 0;

  /* Decoding from any byte falls into step within a few instructions. */
  while (at < return_elf_addr)
    {
      TachoFlow flow = tacho_arch_read_flow (self->arch, self->code, &at, &target);

      if (flow != TACHO_FLOW_ON && flow != TACHO_FLOW_BRANCH && at < return_elf_addr)
        starts[n_starts++ % MAX_STARTS] = at;
    }
  self->goal_elf_addr = return_elf_addr;
  for (guint i = 1; i <= MIN (n_starts, MAX_STARTS) && at == return_elf_addr; i++)
    if (follow_all (self, starts[(n_starts - i) % MAX_STARTS], FALSE))
      return;
}

/* Hand-written code, such as x264's, calls its helpers without making a frame, or with its old
 * stack pointer in a register that is free to change. The first looks like
 * running past a call that never returns, until the helpers are followed too. In generated code,
 * one that throws can seem to return. */
static void
follow_with_callees (Scan *self, guint64 elf_addr, gboolean after_call)
{
  Callees callees = { 0 };

  if (follow_all (self, elf_addr, after_call) || !self->passed_a_call ||
      self->code->find_rule != NULL)
    return;
  self->callees = &callees;
  follow_all (self, elf_addr, after_call);
  self->callees = NULL;
}

void
tacho_arch_scan (const TachoArch *arch, const TachoMachineCode *code, guint64 elf_addr,
                 gboolean after_call, TachoRule *rule)
{
  Scan self;

  begin (&self, arch, code, rule);
  if (!after_call || !has_tables (&self, elf_addr))
    follow_with_callees (&self, elf_addr, after_call);
  if (after_call && rule->kind != TACHO_RULE_SCANNED && !(rule->flags & TACHO_RULE_HALTS) &&
      arch->call_alignment > arch->word_size)
    follow_from_start (&self, elf_addr);
}

void
tacho_arch_scan_past_jumps (const TachoArch *arch, const TachoMachineCode *code, guint64 elf_addr,
                            gboolean after_call, TachoRule *rule)
{
  Scan self;

  begin (&self, arch, code, rule);
  self.passes_jumps = TRUE;
  follow_with_callees (&self, elf_addr, after_call);
}

void
tacho_arch_scan_to_call (const TachoArch *arch, const TachoMachineCode *code,
                         guint64 start_elf_addr, guint64 return_elf_addr, TachoRule *rule)
{
  Scan self;

  begin (&self, arch, code, rule);
  self.goal_elf_addr = return_elf_addr;
  follow_all (&self, start_elf_addr, FALSE);
}
