/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Steps through Go's frames, and across its switches of stack. */
#include "symbolizer/runtimes/go/runtime.h"

#define MAX_PADDING 64
#define MAX_SWITCHER_FRAME_SIZE 4096 /* of a function that calls systemstack or asmcgocall */
#define MAX_CLOSURES 16              /* between a function and one of its own */

static gboolean
is_frameless (const TachoWalk *walk, const TachoRule *rule)
{
  return rule->cfa_offset == (gint32) walk->arch->call_size;
}

/* Where the direct call that returns to @runtime_addr went, if it is in the file of @callee. */
static guint64
find_call_target (TachoWalk *walk, const TachoPlace *callee, guint64 runtime_addr,
                  TachoPlace *caller)
{
  guint64 target;

  if (!tacho_walk_locate (walk, runtime_addr, TRUE, caller) || caller->region != callee->region)
    return 0;
  return tacho_walk_follows_call (walk, caller, &target) ? target : 0;
}

/* Sets *@elf_addr, which is the start of a function, to its call of @target_elf_addr. With several
 * such calls it is left alone, since the function is certain and the line is not. */
static gboolean
find_call_site (TachoWalk *walk, TachoModule *module, guint64 target_elf_addr, guint64 *elf_addr)
{
  guint64 at = *elf_addr, site = 0, target;
  guint n_sites = 0;
  TachoGoFrame frame;

  for (gboolean inside = TRUE; inside && n_sites < 2 && at - *elf_addr < G_MAXUINT16;)
    {
      TachoFlow flow =
          walk->arch->read_flow (walk->arch, TACHO_CODE_OF (module->file), &at, &target);

      if (flow == TACHO_FLOW_CALL || flow == TACHO_FLOW_TRAP)
        inside =
            tacho_go_find_function (module, at - 1, &frame) && frame.start_elf_addr == *elf_addr;
      if (inside && flow == TACHO_FLOW_CALL && target == target_elf_addr)
        {
          site = at - 1;
          n_sites++;
        }
    }
  if (n_sites == 1)
    *elf_addr = site;
  return n_sites > 0;
}

/* Replaces @frame by the function before it, across the padding. */
static gboolean
find_previous_function (TachoModule *module, TachoGoFrame *frame)
{
  guint64 start_elf_addr = frame->start_elf_addr;

  for (guint back = 1; back <= MAX_PADDING; back++)
    if (tacho_go_find_function (module, start_elf_addr - back, frame))
      return TRUE;
  return FALSE;
}

/* The start of the function whose closure holds @elf_addr, or 0. The linker puts it just before. */
static guint64
find_closure_parent (TachoModule *module, guint64 elf_addr)
{
  TachoGoFrame closure, frame;

  if (!tacho_go_find_function (module, elf_addr, &closure))
    return 0;
  frame = closure;
  for (guint i = 0; i < MAX_CLOSURES && find_previous_function (module, &frame); i++)
    if (g_str_has_prefix (closure.function, frame.function) &&
        g_str_has_prefix (closure.function + strlen (frame.function), ".func"))
      return frame.start_elf_addr;
  return 0;
}

/* The kernel's chain lacks the caller of assembly without a frame, such as systemstack before Go
 * 1.21. It is the function that the frame at @index called, or the one whose closure is running. */
static gboolean
push_skipped_caller (TachoWalk *walk, const TachoPlace *place, guint index)
{
  TachoModule *module = place->region->module;
  TachoGoFrame function;
  TachoPlace caller;
  guint64 elf_addr;

  if (!tacho_go_find_function (module, place->elf_addr, &function))
    return FALSE;
  elf_addr = find_call_target (walk, place, walk->user->chain[index], &caller);
  if (elf_addr == 0 && walk->n_frames >= 2 &&
      walk->frames[walk->n_frames - 2].kind == TACHO_FRAME_ELF &&
      walk->frames[walk->n_frames - 2].file == module->id)
    elf_addr = find_closure_parent (module, walk->frames[walk->n_frames - 2].addr);
  if (elf_addr == 0 || !find_call_site (walk, module, function.start_elf_addr, &elf_addr))
    return FALSE;
  caller = *place;
  caller.frame.addr = elf_addr;
  return tacho_walk_push (walk, &caller);
}

/* Every compiled Go function that calls another keeps a frame pointer, so the chain has them all.
 */
static TachoEnd
splice_chain (TachoWalk *walk, const TachoPlace *last, const TachoRegs *regs, TachoEnd otherwise)
{
  guint index = tacho_walk_find_in_chain (walk, regs->values[walk->arch->fp]);
  TachoPlace place = *last;

  for (; index > 0 && index < walk->user->n_chain; index++)
    {
      if ((is_frameless (walk, &place.rule) && !push_skipped_caller (walk, &place, index)) ||
          !tacho_walk_locate (walk, walk->user->chain[index], TRUE, &place) ||
          (place.rule.kind != TACHO_RULE_RUNTIME && place.rule.kind != TACHO_RULE_RUNTIME_SWITCH &&
           place.rule.kind != TACHO_RULE_ENTRY))
        break;
      if (!tacho_walk_push (walk, &place))
        return TACHO_END_TOO_DEEP;
      if (place.rule.kind == TACHO_RULE_ENTRY)
        return TACHO_END_ENTRY;
      if (place.rule.flags & TACHO_RULE_INTERRUPTS)
        break;
    }
  return otherwise;
}

/* Steps by the size of the frame as if the stack pointer were @sp, if that finds a call of it. */
static gboolean
step_from (TachoWalk *walk, const TachoPlace *place, guint64 start_elf_addr, guint64 sp,
           TachoRegs *regs)
{
  TachoRegs moved = *regs;
  TachoPlace caller;

  moved.values[walk->arch->sp] = sp;
  if (tacho_walk_apply (walk, &place->rule, &moved) != TACHO_STEPPED ||
      find_call_target (walk, place, moved.values[walk->arch->ip], &caller) != start_elf_addr)
    return FALSE;
  *regs = moved;
  return TRUE;
}

/* The sampler's copy of the goroutine's stack mostly starts at the return address. Otherwise the
 * frame pointer is the caller's, whose frame ends at a return address that fits its size. Old ones
 * can fit too, so there must be only one. */
static gboolean
step_to_switcher (TachoWalk *walk, const TachoPlace *place, guint64 start_elf_addr, TachoRegs *regs)
{
  const TachoArch *arch = walk->arch;
  const TachoStackCopy *last = &walk->user->copies[MAX (walk->user->n_copies, 1) - 1];
  guint64 fp = regs->values[arch->fp], found_sp = 0, ip;

  if (walk->user->n_copies > 1 && regs->values[arch->sp] - last->runtime_addr > last->size &&
      step_from (walk, place, start_elf_addr, last->runtime_addr, regs))
    return TRUE;
  for (guint64 sp = fp;
       fp - sp < MAX_SWITCHER_FRAME_SIZE && tacho_walk_read (walk, sp - arch->word_size, &ip);
       sp -= arch->word_size)
    {
      TachoPlace caller;

      if (find_call_target (walk, place, ip, &caller) != start_elf_addr ||
          sp + (guint64) caller.rule.cfa_offset != fp + 2 * arch->word_size)
        continue;
      if (found_sp != 0)
        return FALSE;
      found_sp = sp;
    }
  return found_sp != 0 && step_from (walk, place, start_elf_addr, found_sp - arch->word_size, regs);
}

/* With a link register, the code that switches has a frame of its own on the stack that it left.
 * The sampler's copy of that stack mostly starts there. Around a call of the vdso the frame pointer
 * is still just below it, but before Go 1.21 the others take that of the system stack. */
static TachoEnd
step_to_left_frame (TachoWalk *walk, const TachoPlace *place, guint64 start_elf_addr,
                    TachoRegs *regs)
{
  const TachoUserState *user = walk->user;
  guint64 fp = tacho_regs_has (regs, walk->arch->fp) ? regs->values[walk->arch->fp] : 0;
  guint index = tacho_walk_find_in_chain (walk, fp);
  TachoPlace caller;

  if (step_from (walk, place, start_elf_addr, fp + walk->arch->word_size, regs) ||
      (user->n_copies > 1 && step_from (walk, place, start_elf_addr,
                                        user->copies[user->n_copies - 1].runtime_addr, regs)))
    return TACHO_STEPPED;
  if (index > 0 && find_call_target (walk, place, user->chain[index], &caller) == start_elf_addr)
    return splice_chain (walk, place, regs, TACHO_END_OTHER_STACK);
  return TACHO_END_OTHER_STACK;
}

/* On the goroutine's stack, runtime.cgocallback has a frame that pretends to return to where the
 * goroutine left for C. Its frame pointer leads to the true one, on the system stack. */
static void
note_callback (TachoWalk *walk, const TachoPlace *place, TachoRegs regs)
{
  TachoGoFrame function;
  TachoPlace left;

  if (tacho_walk_apply (walk, &place->rule, &regs) == TACHO_STEPPED &&
      tacho_walk_locate (walk, regs.values[walk->arch->ip], FALSE, &left) &&
      left.region == place->region &&
      tacho_go_find_function (place->region->module, left.elf_addr, &function) &&
      g_str_equal (function.function, "runtime.systemstack_switch"))
    walk->resume_sp = regs.values[walk->arch->sp];
}

/* A callback can move the goroutine's stack, and the frame pointer that the C code has kept then
 * points into the old one. Outside a callback, the sampler's copy starts where the goroutine left.
 */
static gboolean
step_back_from_c (TachoWalk *walk, const TachoPlace *place, guint64 start_elf_addr, TachoRegs *regs)
{
  const TachoUserState *user = walk->user;
  guint64 sp = walk->resume_sp;

  walk->resume_sp = 0;
  if (sp == 0 && user->n_copies > 1 &&
      !tacho_walk_read (walk, regs->values[walk->arch->fp], &(guint64){ 0 }))
    sp = user->copies[user->n_copies - 1].runtime_addr;
  return sp != 0 && step_from (walk, place, start_elf_addr, sp, regs);
}

static TachoEnd
step_over_switch (TachoWalk *walk, const TachoPlace *place, TachoRegs *regs)
{
  const TachoArch *arch = walk->arch;
  TachoGoFrame function;

  if (!tacho_go_find_function (place->region->module, place->elf_addr, &function))
    return TACHO_END_NO_RULE;
  if (!regs->in_call &&
      step_from (walk, place, function.start_elf_addr, regs->values[arch->sp], regs))
    return TACHO_STEPPED;
  if (place->rule.flags & TACHO_RULE_LEAVES_TASK)
    return TACHO_END_ENTRY;
  if (g_str_equal (function.function, "runtime.cgocallback"))
    note_callback (walk, place, *regs);
  else if (g_str_equal (function.function, "runtime.asmcgocall") &&
           step_back_from_c (walk, place, function.start_elf_addr, regs))
    return TACHO_STEPPED;

  if (arch->link != 0)
    return step_to_left_frame (walk, place, function.start_elf_addr, regs);

  /* 32-bit Go keeps no frame pointers. */
  if (!tacho_regs_has (regs, arch->fp) || (place->rule.flags & TACHO_RULE_IS_32_BIT))
    return TACHO_END_OTHER_STACK;
  if (is_frameless (walk, &place->rule)
          ? step_to_switcher (walk, place, function.start_elf_addr, regs)
          : tacho_walk_follow_fp (walk, regs) == TACHO_STEPPED)
    return TACHO_STEPPED;

  return splice_chain (walk, place, regs, TACHO_END_OTHER_STACK);
}

/* A signal's handler makes it look as if the interrupted code had made a call. Where that takes the
 * link register, it first pushes the old one. */
static void
pop_link (const TachoWalk *walk, TachoRegs *regs)
{
  const TachoArch *arch = walk->arch;
  guint64 link;

  if (tacho_walk_read (walk, regs->values[arch->sp], &link))
    tacho_regs_set (regs, arch->link, link);
  regs->values[arch->sp] += arch->call_alignment;
}

TachoEnd
tacho_go_step (gpointer table, TachoWalk *walk, const TachoPlace *place, TachoRegs *regs)
{
  const TachoArch *arch = walk->arch;
  guint64 own_fp = regs->values[arch->sp] + (guint64) place->rule.cfa_offset -
                   place->rule.return_gap - 2 * arch->word_size;
  gboolean has_frame = !is_frameless (walk, &place->rule) && regs->values[arch->fp] == own_fp;
  TachoEnd end;

  if (place->rule.kind == TACHO_RULE_RUNTIME_SWITCH)
    return step_over_switch (walk, place, regs);

  end = tacho_walk_apply (walk, &place->rule, regs);
  if (end != TACHO_STEPPED)
    return has_frame || (is_frameless (walk, &place->rule) && arch->link == 0)
               ? splice_chain (walk, place, regs, end)
               : end;

  /* The rule of an interrupted function cannot say whether its prologue has run. */
  if (has_frame)
    tacho_walk_read (walk, own_fp, &regs->values[arch->fp]);
  if (arch->link != 0 && (place->rule.flags & TACHO_RULE_INTERRUPTS))
    pop_link (walk, regs);
  return TACHO_STEPPED;
}
