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

/* A frame starts with the frame pointer, right below the return address. */
static void
describe_pushed_frame (const TachoArch *arch, const TachoGoFrame *frame, gboolean in_call,
                       TachoRule *rule)
{
  rule->saved[arch->saved_fp] = in_call && frame->frame_size > 0 ? -2 : TACHO_SAVED_SAME;
}

/* The link register is saved at the very bottom of a frame, and the frame pointer below that. The
 * assembly through which C calls Go has both at the top, as C has. */
static void
describe_linked_frame (const TachoArch *arch, const TachoGoFrame *frame, gboolean in_call,
                       TachoRule *rule)
{
  gboolean is_like_c = g_str_equal (frame->function, "crosscall2");
  guint32 n_words = is_like_c ? 2 : frame->frame_size / arch->word_size + 1;

  if (frame->frame_size == 0 || frame->frame_size > MAX_FRAME_SIZE || (is_like_c && !in_call))
    {
      rule->flags |= TACHO_RULE_RETURNS_BY_REG;
      rule->reload_offset = frame->frame_size == 0 ? arch->link : TACHO_MAX_DWARF_REGS;
    }
  else
    rule->return_gap = (n_words - 2) * arch->word_size;
  if (!in_call || frame->frame_size == 0)
    rule->saved[arch->saved_fp] = TACHO_SAVED_SAME;
  else if (n_words < G_MAXINT16)
    rule->saved[arch->saved_fp] = (gint16) - (gint32) n_words;
  if (g_str_equal (frame->function, "runtime.sigpanic"))
    rule->flags |= TACHO_RULE_INTERRUPTS;
}

static gboolean
find_rule (gpointer table, const TachoArch *arch, guint64 elf_addr, gboolean in_call,
           TachoRule *rule)
{
  TachoGoFrame frame;

  if (!tacho_go_table_find_frame (table, elf_addr, &frame) ||
      (frame.frame_size > MAX_FRAME_SIZE && arch->link == 0))
    return FALSE;
  rule->kind = frame.writes_sp ? TACHO_RULE_RUNTIME_SWITCH : TACHO_RULE_RUNTIME;
  rule->cfa_reg = arch->sp;
  rule->cfa_offset = (gint32) (frame.frame_size + arch->call_size);

  /* Go keeps no register over a call, except for the frame pointer. */
  for (guint i = 0; i < arch->n_saved_regs; i++)
    rule->saved[i] = TACHO_SAVED_LOST;
  (arch->link != 0 ? describe_linked_frame : describe_pushed_frame) (arch, &frame, in_call, rule);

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
