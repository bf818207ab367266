/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Follows the jumps of arm64 code for a scan. */
#include "symbolizer/arch/arm64/parts.h"
#include "symbolizer/arch/scan-path.h"

#define SIZE TACHO_ARM64_SIZE

#define PUSH_X16_AND_LINK 0xa9bf7bf0
#define PUSH_RECORD 0xa8007bfd     /* stp x29, x30, [sp], without its mode and offset */
#define MAX_PROLOGUE_DISTANCE 4096 /* in instructions */
#define MAX_STUB_INSTRUCTIONS 4    /* from its adrp to its jump */
#define MAX_THREAD_INSTRUCTIONS 12 /* from clone to the exit of musl's threads */

static gboolean
is_stub_reg (guint reg)
{
  return reg == 16 || reg == 17;
}

/* A linker's stub or veneer loads a far address into one of the two registers that are kept for
 * that. Returns the address of that instruction, or 0. */
static guint64
find_stub (TachoScan *self, guint64 jump_elf_addr, guint reg)
{
  for (guint back = 1; back <= MAX_STUB_INSTRUCTIONS && is_stub_reg (reg); back++)
    {
      guint32 word = tacho_arm64_fetch (self->code, jump_elf_addr - back * SIZE);

      if ((word & 0x3b200c00) == 0x38200800) /* A load with an index is from a switch's table. */
        break;
      if ((tacho_arm64_is_adrp (word) || (word & 0xff000000) == 0x58000000) &&
          is_stub_reg (tacho_arm64_bits (word, 0, 5)))
        return jump_elf_addr - back * SIZE;
    }
  return 0;
}

/* A jump by a register is a switch as often as a tail call, and in a switch the link register may
 * be left over from the last call. So it counts only in a stub, or once the frame was taken down.
 */
static void
leave_by_register (TachoScan *self, TachoScanPath *path, guint64 jump_elf_addr, guint reg)
{
  guint64 stub = find_stub (self, jump_elf_addr, reg);
  TachoValue *sp = &path->regs[TACHO_ARM64_SP];

  /* The head of a PLT jumps to the loader with two words on the stack. */
  if (stub != 0 && tacho_arm64_fetch (self->code, stub - SIZE) == PUSH_X16_AND_LINK)
    *sp = tacho_scan_add (self, *sp, 2 * sizeof (guint64));
  if (self->rule->kind != TACHO_RULE_SCANNED && (stub != 0 || path->regs[TACHO_ARM64_LINK].loaded))
    tacho_scan_leave (self, path);
}

/* Whether @word takes another fibre's stack pointer right after giving away this one's. That fibre
 * was suspended by the same code, so what follows describes this stack's frame too. */
static gboolean
swaps_stacks (TachoScan *self, guint32 word, guint64 elf_addr)
{
  return (word & 0xfffffc1f) == 0x9100001f &&
         (tacho_arm64_fetch (self->code, elf_addr - SIZE) & 0xffffffe0) == 0x910003e0;
}

/* musl's threads start without tables, and end right after their one call. */
static void
note_exit (TachoScan *self, guint64 next_elf_addr)
{
  if (self->goal_elf_addr == 0 && self->visited.count <= MAX_THREAD_INSTRUCTIONS &&
      tacho_arm64_follows_system_call (self->code, next_elf_addr - SIZE, TACHO_ARM64_SYS_CLONE,
                                       MAX_THREAD_INSTRUCTIONS))
    self->rule->kind = TACHO_RULE_ENTRY;
}

static gboolean
has_kept_frame (const TachoScanPath *path)
{
  for (guint reg = TACHO_ARM64_FP; reg <= TACHO_ARM64_SP; reg++)
    if (!tacho_value_is_same (path->regs[reg], (TachoValue){ .base = reg }))
      return FALSE;
  for (guint i = 0; i < path->n_stores; i++)
    if (path->stores[i].value.base == TACHO_ARM64_LINK)
      return FALSE;
  return TRUE;
}

static gboolean
follow (TachoScan *scan, TachoScanPath *path)
{
  while (tacho_scan_visit (scan, path))
    {
      guint64 here = path->elf_addr, target;
      guint32 word = tacho_arm64_fetch (scan->code, here);
      guint reg = tacho_arm64_bits (word, 5, 5);

      path->elf_addr += SIZE;
      switch (tacho_arm64_get_flow (word, here, &target))
        {
        case TACHO_FLOW_ON:
          if (word >> 24 == 0xd4 &&
              tacho_arm64_follows_system_call (scan->code, path->elf_addr, TACHO_ARM64_SYS_EXIT, 1))
            {
              note_exit (scan, path->elf_addr);
              return FALSE;
            }
          if (!swaps_stacks (scan, word, here))
            tacho_arm64_execute (scan, path, word);
          break;
        case TACHO_FLOW_CALL:
          if (scan->same_frame_elf_addr == 0 && has_kept_frame (path))
            scan->same_frame_elf_addr = path->elf_addr;
          tacho_scan_pass_call (scan, path, scan->goal_elf_addr != path->elf_addr ? target : 0);
          if (path->elf_addr == scan->goal_elf_addr)
            return tacho_scan_arrive (scan, path);
          if (tacho_scan_has_tables (scan, path->elf_addr))
            return FALSE;
          break;
        case TACHO_FLOW_BRANCH:
          tacho_scan_branch (scan, path, target);
          break;
        case TACHO_FLOW_JUMP:
          if (target == 0 && scan->passes_jumps)
            break;
          if (target != 0 && tacho_scan_leave_by_tables (scan, path, target))
            return TRUE;
          if (target != 0 && !tacho_scan_has_tables (scan, target))
            {
              path->elf_addr = target;
              break;
            }
          if (target == 0)
            leave_by_register (scan, path, here, reg);
          else if (scan->rule->kind != TACHO_RULE_SCANNED)
            tacho_scan_leave (scan, path);
          return FALSE;
        case TACHO_FLOW_RETURN:
          if (reg != TACHO_ARM64_SP) /* else it is retaa */
            path->regs[TACHO_ARM64_LINK] = path->regs[reg];
          return tacho_scan_return (scan, path);
        default:
          return FALSE;
        }
    }
  return FALSE;
}

/* Whether the nearest prologue before @elf_addr sets the frame pointer. Without frame pointers,
 * clang may still save that register next to the link register. */
static gboolean
follows_record (const TachoMachineCode *code, guint64 elf_addr)
{
  for (guint back = 1; back <= MAX_PROLOGUE_DISTANCE; back++)
    {
      guint32 word = tacho_arm64_fetch (code, elf_addr - back * SIZE);

      if (tacho_arm64_sets_fp (word) || (word & 0xfe407fff) == PUSH_RECORD)
        return tacho_arm64_sets_fp (word);
    }
  return FALSE;
}

gboolean
tacho_arm64_follow (TachoScan *scan, TachoScanPath *path)
{
  gboolean is_done = follow (scan, path);
  TachoRule *rule = scan->rule;

  if ((rule->flags & TACHO_RULE_HAS_RECORD) && rule->cfa_reg != TACHO_ARM64_FP &&
      !follows_record (scan->code, path->elf_addr))
    rule->flags &= ~(guint32) TACHO_RULE_HAS_RECORD;
  return is_done;
}
