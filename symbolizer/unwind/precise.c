/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/unwind/precise.h"

#include "symbolizer/unwind/callers.h"

#define MAX_FRAME_SIZE 4096 /* of a function that was returned to */
#define MAX_FUNCTION_SIZE 16384

static TachoElfFile *
read_file (const TachoPlace *place)
{
  tacho_module_blame (place->region->module);
  return place->region->module->file;
}

gboolean
tacho_precise_catch_up (TachoWalk *walk, TachoPlace *place, TachoRegs *regs)
{
  const TachoArch *arch = walk->arch;
  guint64 next = place->elf_addr, target, top;
  TachoFlow flow = arch->read_flow (arch, TACHO_CODE_OF (read_file (place)), &next, &target);
  gboolean has_called;

  next += regs->values[arch->ip] - place->elf_addr;
  has_called = flow == TACHO_FLOW_CALL && tacho_walk_read (walk, regs->values[arch->sp], &top) &&
               top == next;
  if ((flow == TACHO_FLOW_ON || has_called) && tacho_walk_locate (walk, next, has_called, place))
    {
      regs->values[arch->ip] = next;
      regs->values[arch->sp] += has_called ? arch->word_size : 0;
      regs->in_call = has_called;
    }
  return flow != TACHO_FLOW_RETURN;
}

/* Counts the calls of @callee_elf_addr in @function at which its frame in @regs would end at @cfa.
 * Sets the return address of the last. */
static guint
count_fitting_calls (TachoWalk *walk, const TachoPlace *leaf, const TachoRegs *regs,
                     const TachoFde *function, guint64 callee_elf_addr, guint64 cfa,
                     guint64 *return_runtime_addr)
{
  const TachoArch *arch = walk->arch;
  guint64 bias = regs->values[arch->ip] - leaf->elf_addr, at = function->start_elf_addr, target;
  guint count = 0;

  while (at < function->end_elf_addr && at - function->start_elf_addr < MAX_FUNCTION_SIZE)
    {
      TachoRegs caller = *regs;
      TachoPlace site;

      if (arch->read_flow (arch, TACHO_CODE_OF (read_file (leaf)), &at, &target) ==
              TACHO_FLOW_CALL &&
          target == callee_elf_addr && tacho_walk_locate (walk, at + bias, TRUE, &site) &&
          site.rule.kind == TACHO_RULE_CFI &&
          tacho_walk_apply (walk, &site.rule, &caller) == TACHO_STEPPED &&
          caller.values[arch->sp] == cfa)
        {
          *return_runtime_addr = at + bias;
          count++;
        }
    }
  return count;
}

/* The leaf's return address is below the copy by now. But the next one is in it, and follows a call
 * of a function that calls the leaf with a frame of just that size. Only one may fit so. */
TachoEnd
tacho_precise_add_returned_to (TachoWalk *walk, TachoPlace *place, TachoRegs *regs)
{
  const TachoArch *arch = walk->arch;
  guint64 sp = regs->values[arch->sp], word, found = 0, start_elf_addr = 0;
  guint n_calls = 0;
  TachoFde leaf, function;

  if (!tacho_elf_file_find_eh_frame (read_file (place), place->elf_addr, &leaf))
    return TACHO_END_SKID;
  for (guint64 at = sp; at - sp < MAX_FRAME_SIZE && tacho_walk_read (walk, at, &word);
       at += arch->word_size)
    {
      guint count = tacho_find_callee (walk, place, word, &function)
                        ? count_fitting_calls (walk, place, regs, &function, leaf.start_elf_addr,
                                               at + arch->word_size, &found)
                        : 0;

      if (count == 0)
        continue;
      if (n_calls > 0)
        return TACHO_END_SKID;
      n_calls = count;
      start_elf_addr = function.start_elf_addr;
    }
  if (n_calls == 0 || !tacho_walk_locate (walk, found, TRUE, place))
    return TACHO_END_SKID;
  regs->values[arch->ip] = found;
  regs->in_call = TRUE;

  /* With several such calls, the function is certain and the line is not. */
  if (n_calls > 1)
    place->frame.addr = start_elf_addr;
  return tacho_walk_push (walk, place) ? TACHO_STEPPED : TACHO_END_TOO_DEEP;
}
