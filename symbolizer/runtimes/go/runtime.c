/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Go's table has frame sizes for its rules, and names and lines. */
#include "symbolizer/runtimes/go/runtime.h"

#define MAX_FRAME_SIZE (1 << 30)

gboolean
tacho_go_find_function (TachoModule *module, guint64 elf_addr, TachoGoFrame *frame)
{
  TachoGoTable *table = tacho_module_find_runtime (module, &tacho_go_runtime);

  tacho_module_blame (module);
  return table != NULL && tacho_go_table_find_frame (table, elf_addr, frame);
}

static gpointer
recognise (TachoModule *module)
{
  return tacho_go_table_new_for_file (module->file);
}

static gboolean
find_rule (gpointer table, const TachoArch *arch, guint64 elf_addr, gboolean in_call,
           TachoRule *rule)
{
  TachoGoFrame frame;

  if (!tacho_go_table_find_frame (table, elf_addr, &frame) || frame.frame_size > MAX_FRAME_SIZE)
    return FALSE;
  rule->kind = frame.writes_sp ? TACHO_RULE_RUNTIME_SWITCH : TACHO_RULE_RUNTIME;
  rule->cfa_reg = arch->sp;
  rule->cfa_offset = (gint32) (frame.frame_size + arch->word_size);

  /* Go keeps no register over a call, except that a frame starts with the frame pointer. */
  for (guint i = 0; i < arch->n_saved_regs; i++)
    if (arch->saved_regs[i] != arch->fp)
      rule->saved[i] = TACHO_SAVED_LOST;
    else if (in_call && frame.frame_size > 0)
      rule->saved[i] = -2;

  /* Go's own traceback ends at sigtramp, but the signal's frame lies above it. */
  if (g_str_equal (frame.function, "runtime.sigtramp"))
    rule->kind = TACHO_RULE_RUNTIME;
  else if (frame.is_top)
    rule->kind = TACHO_RULE_ENTRY;
  else if (g_str_equal (frame.function, "runtime.mcall") ||
           g_str_equal (frame.function, "runtime.morestack"))
    {
      rule->kind = in_call ? TACHO_RULE_ENTRY : TACHO_RULE_RUNTIME_SWITCH;
      rule->flags |= TACHO_RULE_LEAVES_TASK;
    }
  else if (g_str_equal (frame.function, "runtime.asyncPreempt"))
    rule->flags |= TACHO_RULE_INTERRUPTS;
  return TRUE;
}

static gboolean
name (gpointer table, guint64 elf_addr, TachoNameFlags flags, GArray *levels)
{
  TachoGoFrame frame;

  if (!tacho_go_table_find_frame (table, elf_addr, &frame))
    return FALSE;
  if (flags & TACHO_NAME_INLINES)
    tacho_go_table_find_levels (table, elf_addr, levels);
  else
    g_array_append_vals (levels, &(TachoNameLevel){ .function = frame.function }, 1);
  return levels->len > 0;
}

const TachoRuntimeOps tacho_go_runtime = {
  .recognise = recognise,
  .free = (GDestroyNotify) tacho_go_table_free,
  .find_rule = find_rule,
  .step = tacho_go_step,
  .name = name,
};
