/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/runtimes/php/step.h"

#include "symbolizer/elf/exports.h"
#include "symbolizer/unwind/no-tables.h"

/* What generated code may add to the loop's frame. */
#define JIT_SCRATCH_SIZE(arch) ((arch)->abi == TACHO_ABI_ARM_64 ? 32 : 16)

#define PATTERN_PREFIX "preg_"
#define MAX_PATTERN_FRAME_SIZE 4096

/* The loop jumps into the JIT's code, which goes on in the loop's frame. */
static gboolean
step_as_loop (TachoInterpreter *self, TachoWalk *walk, TachoRegs *regs)
{
  TachoRule rule = *tacho_interpreter_get_loop_rule (self, walk);

  if (rule.kind != TACHO_RULE_CFI)
    return FALSE;
  rule.kind = TACHO_RULE_SCANNED; /* so that its result is checked */
  for (guint i = 0; i < 2; i++, rule.cfa_offset += JIT_SCRATCH_SIZE (walk->arch))
    {
      TachoAttempt attempt = tacho_attempt_by_rule (walk, &rule, regs);
      TachoPlace caller;

      if (attempt.kind == TACHO_CALLER_NATIVE &&
          tacho_walk_locate (walk, attempt.regs.values[walk->arch->ip], TRUE, &caller) &&
          caller.region->module == self->module && tacho_survives_trial (walk, attempt.regs, 0))
        {
          *regs = attempt.regs;
          return TRUE;
        }
    }
  return FALSE;
}

/* Whether @regs can be the frame in which PCRE has called a compiled pattern. */
static gboolean
is_pattern_caller (TachoInterpreter *self, TachoWalk *walk, TachoRegs regs)
{
  TachoPlace place, caller;
  TachoModule *module;
  GElf_Sym function;
  guint64 target;

  if (!tacho_walk_locate (walk, regs.values[walk->arch->ip], TRUE, &place) ||
      place.rule.kind != TACHO_RULE_CFI)
    return FALSE;
  module = place.region->module;
  return tacho_walk_follows_call (walk, &place, &target) && target == 0 &&
         tacho_exports_find (module->file, "pcre2_jit_match_8", &function) &&
         place.elf_addr - function.st_value < function.st_size &&
         tacho_walk_apply (walk, &place.rule, &regs) == TACHO_STEPPED &&
         tacho_walk_locate (walk, regs.values[walk->arch->ip], TRUE, &caller) &&
         (caller.region->module == self->module || caller.region->module == module) &&
         tacho_is_return_address (walk, regs.values[walk->arch->ip]);
}

/* Such a frame must be there. Earlier matches can have left others, so it must be the only one. */
static gboolean
step_out_of_pattern (TachoInterpreter *self, TachoWalk *walk, TachoRegs *regs)
{
  const TachoArch *arch = walk->arch;
  guint64 sp = regs->values[arch->sp], word;
  TachoRegs found = { .valid = 0 };

  for (guint64 at = sp; at - sp < MAX_PATTERN_FRAME_SIZE && tacho_walk_read (walk, at, &word);
       at += arch->word_size)
    {
      TachoRegs caller = { .in_call = TRUE };

      tacho_regs_set (&caller, arch->ip, word);
      tacho_regs_set (&caller, arch->sp, at + arch->word_size);
      if (!is_pattern_caller (self, walk, caller))
        continue;
      if (found.valid != 0)
        return FALSE;
      found = caller;
    }
  if (found.valid != 0)
    *regs = found;
  return found.valid != 0;
}

static gboolean
is_pattern_function (const TachoLanguageStack *stack, const TachoLanguageFrame *frame)
{
  TachoCursor name = tacho_language_stack_get_bytes (stack, frame->name);
  const void *start = tacho_cursor_take (&name, strlen (PATTERN_PREFIX));

  return start != NULL && memcmp (start, PATTERN_PREFIX, strlen (PATTERN_PREFIX)) == 0;
}

gboolean
tacho_php_step_generated (const TachoSpaceRuntime *loaded, TachoWalk *walk, TachoRegs *regs)
{
  TachoInterpreter *self = loaded->runtime;
  TachoLanguageStack stack;

  if (!tacho_interpreter_open_stack (loaded, walk, &stack) ||
      stack.head->language != self->language || stack.head->n_frames == 0)
    return FALSE;
  if (regs->in_call || !(stack.frames[0].flags & TACHO_LANGUAGE_FRAME_BUILT_IN))
    return step_as_loop (self, walk, regs);
  return is_pattern_function (&stack, &stack.frames[0]) && step_out_of_pattern (self, walk, regs);
}
