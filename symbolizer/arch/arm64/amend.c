/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Adds what arm64's unwind tables leave out. Up to LLVM 14, and so in Debian 12's clang and rustc,
 * they change only after the whole prologue, and never in an epilogue. There they would skip the
 * caller or invent one. */
#include "symbolizer/arch/arm64/parts.h"
#include "symbolizer/arch/scan-path.h"

#define SIZE TACHO_ARM64_SIZE

#define MAX_EDGE_INSTRUCTIONS 32       /* of a prologue or an epilogue */
#define MAX_SEARCHED_INSTRUCTIONS 4096 /* for a prologue, which need not come first */

/* What the instructions that run straight to an address have done. */
typedef struct
{
  guint64 prologue_elf_addr; /* of the first that lowers the stack pointer, or 0 */
  gboolean raises_sp;
  gboolean loads_link;
} Run;

/* Which way @word moves the stack pointer by a number: -1, 0 or 1. */
static int
get_sp_move (guint32 word)
{
  if (tacho_arm64_bits (word, 5, 5) != TACHO_ARM64_SP)
    return 0;
  if ((word & 0xbf80001f) == 0x9100001f) /* add, sub */
    return tacho_arm64_bits (word, 30, 1) ? -1 : 1;
  if ((word & 0x3a800000) == 0x28800000) /* ldp, stp */
    return tacho_arm64_bits (word, 21, 1) ? -1 : 1;
  if ((word & 0x3b200400) == 0x38000400) /* ldr, str */
    return tacho_arm64_bits (word, 20, 1) ? -1 : 1;
  return 0;
}

static gboolean
loads_link (guint32 word)
{
  gboolean is_first = tacho_arm64_bits (word, 0, 5) == TACHO_ARM64_LINK;

  return tacho_arm64_bits (word, 5, 5) == TACHO_ARM64_SP &&
         (((word & 0xfe400000) == 0xa8400000 &&
           (is_first || tacho_arm64_bits (word, 10, 5) == TACHO_ARM64_LINK)) ||
          ((word & 0xfec00000) == 0xf8400000 && is_first));
}

static Run
look_back (const TachoMachineCode *code, const TachoFde *function, guint64 elf_addr)
{
  Run run = { 0 };

  for (guint back = 1;
       back <= MIN (MAX_EDGE_INSTRUCTIONS, (elf_addr - function->start_elf_addr) / SIZE); back++)
    {
      guint64 at = elf_addr - back * SIZE, target;
      guint32 word = tacho_arm64_fetch (code, at);

      if (tacho_arm64_get_flow (word, at, &target) != TACHO_FLOW_ON)
        break;
      if (get_sp_move (word) < 0)
        run.prologue_elf_addr = at;
      run.raises_sp |= get_sp_move (word) > 0;
      run.loads_link |= loads_link (word);
    }
  return run;
}

/* Returns the flow of the instruction that ends the run, and leaves @path at that. */
static TachoFlow
run_straight (TachoScan *scan, TachoScanPath *path, guint64 end_elf_addr)
{
  for (; path->elf_addr < end_elf_addr; path->elf_addr += SIZE)
    {
      guint32 word = tacho_arm64_fetch (scan->code, path->elf_addr);
      guint64 target;
      TachoFlow flow = tacho_arm64_get_flow (word, path->elf_addr, &target);

      if (flow != TACHO_FLOW_ON)
        return flow;
      tacho_arm64_execute (scan, path, word);
    }
  return TACHO_FLOW_ON;
}

/* An epilogue ends in a return or a tail call. A jump may also stay in the function, and the link
 * register may be loaded as any other, so a tail call must take some of the frame down. */
static gboolean
follow_epilogue (TachoScan *scan, const TachoFde *function, Run run, guint64 elf_addr)
{
  const TachoRule written = *scan->rule;
  TachoScanPath path;
  guint64 target;
  TachoFlow flow;

  tacho_scan_begin_path (scan, &path, elf_addr);
  flow = run_straight (scan, &path, elf_addr + MAX_EDGE_INSTRUCTIONS * SIZE);
  tacho_arm64_get_flow (tacho_arm64_fetch (scan->code, path.elf_addr), path.elf_addr, &target);
  if (target > function->start_elf_addr && target < function->end_elf_addr)
    return FALSE;
  if (flow == TACHO_FLOW_RETURN)
    return tacho_arm64_bits (tacho_arm64_fetch (scan->code, path.elf_addr), 5, 5) >=
               TACHO_ARM64_LINK &&
           tacho_scan_leave (scan, &path);
  return flow == TACHO_FLOW_JUMP && (run.raises_sp || path.regs[TACHO_ARM64_SP].offset > 0) &&
         (run.loads_link || path.regs[TACHO_ARM64_LINK].loaded ||
          (written.flags & TACHO_RULE_RETURNS_BY_REG)) &&
         tacho_scan_leave (scan, &path);
}

static gboolean
is_frameless (const TachoRule *rule)
{
  return rule->cfa_reg == TACHO_ARM64_SP && rule->cfa_offset == 0 &&
         (rule->flags & TACHO_RULE_RETURNS_BY_REG) && rule->reload_offset == TACHO_ARM64_LINK;
}

/* Fills the rule of @scan if @elf_addr is in a prologue or an epilogue. */
static gboolean
follow_edge (TachoScan *scan, const TachoFde *function, guint64 elf_addr)
{
  Run run = look_back (scan->code, function, elf_addr);
  TachoScanPath path;

  if (!is_frameless (scan->rule) || run.prologue_elf_addr == 0 || run.raises_sp)
    return (run.loads_link || (run.raises_sp && !is_frameless (scan->rule))) &&
           follow_epilogue (scan, function, run, elf_addr);
  tacho_scan_begin_path (scan, &path, run.prologue_elf_addr);
  run_straight (scan, &path, elf_addr);
  return tacho_scan_arrive (scan, &path);
}

/* Where only some ways through a function make a frame, those tables describe the others by the
 * block that happens to come before. */
static void
amend_leaf (const TachoArch *arch, const TachoMachineCode *code, const TachoFde *function,
            guint64 elf_addr, TachoRule *rule)
{
  TachoRule scanned = *rule;
  TachoScan scan;

  tacho_scan_begin (&scan, arch, code, &scanned);
  if (!follow_edge (&scan, function, elf_addr))
    {
      scanned = (TachoRule){ rule->offset_to_addr, .kind = TACHO_RULE_NONE };
      tacho_scan_briefly (arch, code, elf_addr, &scanned);
      if (scanned.kind != TACHO_RULE_SCANNED ||
          (is_frameless (rule) ? (scanned.flags & TACHO_RULE_RETURNS_BY_REG) != 0
                               : !is_frameless (&scanned)))
        return;
      scanned.flags |= rule->flags & TACHO_RULE_AT_ELF_ENTRY;
    }
  if ((scanned.flags & (TACHO_RULE_RELOADS_SP | TACHO_RULE_IS_CFA_LOW)) ||
      (scanned.cfa_reg != arch->sp && scanned.cfa_reg != arch->fp))
    return;
  *rule = scanned;
  rule->kind = TACHO_RULE_CFI;
}

/* Whether the function points the frame pointer into its frame before @elf_addr. */
static gboolean
sets_fp (const TachoMachineCode *code, const TachoFde *function, guint64 elf_addr)
{
  guint64 count = MIN ((elf_addr - function->start_elf_addr) / SIZE, MAX_SEARCHED_INSTRUCTIONS);

  for (guint64 i = 0; i < count; i++)
    if (tacho_arm64_sets_fp (tacho_arm64_fetch (code, function->start_elf_addr + i * SIZE)))
      return TRUE;
  return FALSE;
}

void
tacho_arm64_amend_rule (const TachoArch *arch, const TachoMachineCode *code,
                        const TachoFde *function, guint64 next_elf_addr, gboolean in_call,
                        TachoRule *rule)
{
  const TachoMachineCode *bytes = &(TachoMachineCode){ code->get_bytes, .source = code->source };

  if (rule->kind != TACHO_RULE_CFI)
    return;
  if (!in_call)
    {
      amend_leaf (arch, bytes, function, next_elf_addr, rule);
      if (arch->follows_clone (arch, code, next_elf_addr))
        rule->flags |= TACHO_RULE_AFTER_CLONE;
    }
  else if ((rule->flags & TACHO_RULE_RETURNS_BY_REG) && rule->reload_offset == arch->link)
    {
      /* The call has overwritten that register, so the tables are wrong. */
      rule->kind = TACHO_RULE_NONE;
      tacho_scan (arch, bytes, next_elf_addr, TRUE, rule);
      if (rule->kind == TACHO_RULE_SCANNED &&
          !(rule->flags & (TACHO_RULE_RELOADS_SP | TACHO_RULE_IS_CFA_LOW)))
        rule->kind = TACHO_RULE_CFI;
    }
  else if (tacho_arch_saves_record (arch, rule) &&
           (rule->cfa_reg == arch->fp || sets_fp (code, function, next_elf_addr)))
    rule->flags |= TACHO_RULE_HAS_RECORD;
}
