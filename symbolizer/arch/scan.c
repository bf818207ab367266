/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Chooses the paths that a scan takes through the code. */
#include "symbolizer/arch/scan-path.h"

#define MAX_INSTRUCTIONS 16000
#define BRIEF_INSTRUCTIONS 256
#define SHORT_FUNCTION 128 /* instructions */
#define MAX_INSTRUCTIONS_FROM_START 400
#define MAX_CALLEES 8      /* that are followed for one address */
#define MAX_LOOK_BACK 2048 /* bytes, for the start of a function */
#define MAX_STARTS 64

typedef struct TachoCallees
{
  guint64 elf_addrs[MAX_CALLEES];
  guint64 kept_regs[MAX_CALLEES]; /* a bit for each; 0 unless it is seen to return */
  guint count;
} Callees;

static gboolean follow_all (TachoScan *self, guint64 elf_addr, gboolean after_call);

gboolean
tacho_scan_has_tables (TachoScan *self, guint64 elf_addr)
{
  return self->code->has_tables != NULL && self->code->has_tables (self->code->source, elf_addr);
}

void
tacho_scan_begin (TachoScan *self, const TachoArch *arch, const TachoMachineCode *code,
                  TachoRule *rule)
{
  self->arch = arch;
  self->code = code;
  self->rule = rule;
  self->goal_elf_addr = self->same_frame_elf_addr = 0;
  self->max_instructions = MAX_INSTRUCTIONS;
  self->passes_jumps = self->passed_a_call = FALSE;
  self->callees = NULL;
}

void
tacho_scan_begin_path (TachoScan *self, TachoScanPath *path, guint64 elf_addr)
{
  *path = (TachoScanPath){ .elf_addr = elf_addr };
  self->n_unknowns = 0;
  for (guint reg = 0; reg < self->arch->n_regs; reg++)
    path->regs[reg].base = reg;
  path->sp_at_call = tacho_scan_unknown (self);
}

/* Assembly that aligns its stack keeps the old pointer in its frame, as in libjpeg-turbo. One from
 * anywhere else is a switch to another stack. */
void
tacho_scan_set_reg (TachoScan *self, TachoScanPath *path, guint reg, TachoValue value)
{
  if (reg == self->arch->sp && value.loaded && !path->sp_source.loaded &&
      (value.base == self->arch->sp || value.base == self->arch->fp))
    {
      path->sp_source = value;
      value = (TachoValue){ .base = TACHO_RELOADED_SP };
    }
  path->regs[reg] = value;
}

TachoValue
tacho_scan_get_address (TachoScan *self, const TachoScanPath *path, guint reg, gint64 offset)
{
  if (reg == self->arch->fp && offset < 0 && self->goal_elf_addr == 0 &&
      tacho_value_is_same (path->regs[reg], (TachoValue){ .base = self->arch->fp }))
    self->rule->flags |= TACHO_RULE_USES_FP;
  return tacho_scan_add (self, path->regs[reg], offset);
}

/* Returns the registers that it leaves alone, the stack pointer among them, or 0. */
static guint64
follow_callee (TachoScan *self, guint64 elf_addr)
{
  TachoRule rule = { .kind = TACHO_RULE_NONE };
  Callees *callees = self->callees;
  guint i = 0;
  TachoScan inner;

  if (callees == NULL || elf_addr == 0 || tacho_scan_has_tables (self, elf_addr))
    return 0;
  while (i < callees->count && callees->elf_addrs[i] != elf_addr)
    i++;
  if (i == callees->count && i < MAX_CALLEES)
    {
      callees->elf_addrs[callees->count++] = elf_addr;
      tacho_scan_begin (&inner, self->arch, self->code, &rule);
      inner.callees = callees;
      callees->kept_regs[i] = follow_all (&inner, elf_addr, FALSE) ? inner.kept_regs : 0;
    }
  return i < MAX_CALLEES ? callees->kept_regs[i] : 0;
}

void
tacho_scan_pass_call (TachoScan *self, TachoScanPath *path, guint64 target)
{
  const TachoArch *arch = self->arch;
  guint64 kept_regs = follow_callee (self, target);

  self->passed_a_call = TRUE;
  for (guint reg = 0; reg < arch->n_regs; reg++)
    if (reg != arch->sp && ((arch->saved_mask | kept_regs) & TACHO_REG_BIT (reg)) == 0)
      path->regs[reg] = tacho_scan_unknown (self);
  if (arch->link != 0)
    path->regs[arch->link] = tacho_scan_unknown (self);
  if (kept_regs == 0 && !tacho_value_is_at_or_below (path->regs[arch->sp], path->sp_at_call))
    path->sp_at_call = path->regs[arch->sp];
}

/* A path that has lost the stack pointer must not bar the way for one that still has it. */
static guint64
get_visit_key (const TachoScan *self, const TachoScanPath *path, guint64 elf_addr)
{
  return elf_addr * 2 + tacho_value_is_known (path->regs[self->arch->sp]);
}

gboolean
tacho_scan_visit (TachoScan *self, const TachoScanPath *path)
{
  guint most = self->goal_elf_addr != 0 ? MAX_INSTRUCTIONS_FROM_START : self->max_instructions;
  guint64 key = get_visit_key (self, path, path->elf_addr);

  if (self->visited.count >= most || tacho_map_get (&self->visited, key))
    return FALSE;
  tacho_map_set (&self->visited, key, TRUE);
  return TRUE;
}

/* The end of a long function, such as OpenBLAS's kernels of 100 KiB, is reached soonest by the
 * branches that skip its loops. */
void
tacho_scan_branch (TachoScan *self, TachoScanPath *path, guint64 target)
{
  guint64 other = target;

  if (tacho_map_get (&self->visited, get_visit_key (self, path, target)) ||
      tacho_scan_has_tables (self, target))
    return;
  if (self->visited.count > SHORT_FUNCTION && self->goal_elf_addr == 0 && target > path->elf_addr)
    {
      other = path->elf_addr;
      path->elf_addr = target;
    }
  if (self->n_waiting < TACHO_MAX_WAITING_PATHS)
    {
      self->waiting[self->n_waiting] = *path;
      self->waiting[self->n_waiting++].elf_addr = other;
    }
}

static gboolean
follow_all (TachoScan *self, guint64 elf_addr, gboolean after_call)
{
  TachoScanPath path;
  guint64 target = 0;
  gboolean done;

  self->n_waiting = 0;
  self->visited = (TachoMap){ 0 };
  tacho_scan_begin_path (self, &path, elf_addr);
  if (after_call && self->callees != NULL)
    self->arch->follows_call (self->arch, self->code, elf_addr, &target);
  if (after_call)
    tacho_scan_pass_call (self, &path, target);

  while (!(done = self->arch->follow (self, &path)) && self->n_waiting > 0)
    path = self->waiting[--self->n_waiting];
  tacho_map_clear (&self->visited);
  return done;
}

/* A function that never returns, such as musl's callers of main and of a thread's function, shows
 * its frame only on the way from its start. That is one of the places where no code falls into. */
static void
follow_from_start (TachoScan *self, guint64 return_elf_addr)
{
  guint64 at = return_elf_addr - MIN (return_elf_addr, MAX_LOOK_BACK);
  guint64 starts[MAX_STARTS], target;
  guint n_starts = 0;

  /* Decoding from any byte falls into step within a few instructions. */
  while (at < return_elf_addr)
    {
      TachoFlow flow = self->arch->read_flow (self->arch, self->code, &at, &target);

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
follow_with_callees (TachoScan *self, guint64 elf_addr, gboolean after_call)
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
tacho_scan (const TachoArch *arch, const TachoMachineCode *code, guint64 elf_addr,
            gboolean after_call, TachoRule *rule)
{
  TachoScan self;

  tacho_scan_begin (&self, arch, code, rule);
  if (!after_call || !tacho_scan_has_tables (&self, elf_addr))
    follow_with_callees (&self, elf_addr, after_call);
  if (after_call)
    self.same_frame_elf_addr = elf_addr;
  if (self.same_frame_elf_addr != 0 && rule->kind != TACHO_RULE_SCANNED &&
      rule->kind != TACHO_RULE_ENTRY && !(rule->flags & TACHO_RULE_HALTS) &&
      arch->call_alignment > arch->word_size)
    follow_from_start (&self, self.same_frame_elf_addr);
}

void
tacho_scan_past_jumps (const TachoArch *arch, const TachoMachineCode *code, guint64 elf_addr,
                       gboolean after_call, TachoRule *rule)
{
  TachoScan self;

  tacho_scan_begin (&self, arch, code, rule);
  self.passes_jumps = TRUE;
  follow_with_callees (&self, elf_addr, after_call);
}

void
tacho_scan_briefly (const TachoArch *arch, const TachoMachineCode *code, guint64 elf_addr,
                    TachoRule *rule)
{
  TachoScan self;

  tacho_scan_begin (&self, arch, code, rule);
  self.max_instructions = BRIEF_INSTRUCTIONS;
  follow_all (&self, elf_addr, FALSE);
}

void
tacho_scan_to_call (const TachoArch *arch, const TachoMachineCode *code, guint64 start_elf_addr,
                    guint64 return_elf_addr, TachoRule *rule)
{
  TachoScan self;

  tacho_scan_begin (&self, arch, code, rule);
  self.goal_elf_addr = return_elf_addr;
  follow_all (&self, start_elf_addr, FALSE);
}
