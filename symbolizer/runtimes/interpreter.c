/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/runtimes/interpreter.h"

#include "base/clock.h"
#include "base/map.h"
#include "symbolizer/elf/exports.h"

#define MAX_LOOP_SIZE (1024 * 1024)
#define MAX_LOOP_PARTS 8
#define N_RULE_PROBES 4
#define NEWS_INTERVAL_NS (20 * TACHO_NS_PER_MS) /* for the sampler to have heard the last */

TachoInterpreter *
tacho_interpreter_new (const TachoInterpreter *facts, const GElf_Sym *loop)
{
  TachoInterpreter *self = g_memdup2 (facts, sizeof *facts);
  TachoDescriptor *descriptor = &self->descriptor;
  TachoFde whole = { .start_elf_addr = loop->st_value,
                     .end_elf_addr = loop->st_value + MIN (loop->st_size, MAX_LOOP_SIZE) };
  guint64 words[sizeof *descriptor / sizeof (guint64)];

  self->loop_parts = g_array_new (FALSE, FALSE, sizeof (TachoFde));
  g_array_append_val (self->loop_parts, whole);
  if (descriptor->state_elf_addr == 0 && self->build == NULL)
    return self;
  descriptor->dynamic_elf_addr = tacho_exports_get_dynamic_addr (self->module->file);
  memcpy (words, descriptor, sizeof words);
  for (gsize i = 0; i < G_N_ELEMENTS (words); i++)
    descriptor->id = tacho_hash (descriptor->id ^ words[i]) | 1;
  return self;
}

void
tacho_interpreter_free (gpointer self)
{
  g_array_unref (((TachoInterpreter *) self)->loop_parts);
  g_free (self);
}

static gboolean
is_in_parts (const TachoInterpreter *self, guint64 elf_addr)
{
  for (guint i = 0; i < self->loop_parts->len; i++)
    {
      const TachoFde *part = &g_array_index (self->loop_parts, TachoFde, i);

      if (elf_addr >= part->start_elf_addr && elf_addr < part->end_elf_addr)
        return TRUE;
    }
  return FALSE;
}

static TachoRule
find_rule (const TachoInterpreter *self, TachoWalk *walk, guint64 elf_addr)
{
  const GArray *segments = tacho_elf_file_get_segments (self->module->file);

  for (guint i = 0; i < segments->len; i++)
    {
      const GElf_Phdr *segment = &g_array_index (segments, GElf_Phdr, i);

      if (elf_addr - segment->p_vaddr < segment->p_filesz)
        return *tacho_rule_cache_get (walk->rules, self->module,
                                      elf_addr - segment->p_vaddr + segment->p_offset, FALSE);
    }
  return (TachoRule){ .kind = TACHO_RULE_NONE };
}

static gboolean
has_frame (const TachoWalk *walk, const TachoRule *rule)
{
  return rule->kind == TACHO_RULE_CFI && rule->cfa_offset > (gint32) walk->arch->call_size;
}

/* gcc moves the rare paths into a `.cold` part, which has no name in a stripped file. The loop
 * jumps there with its frame in place, which it would not do to another function. */
static void
find_cold_parts (TachoInterpreter *self, TachoWalk *walk, TachoFde whole)
{
  TachoElfFile *file = self->module->file;
  guint64 at = whole.start_elf_addr, target;
  TachoFde part;

  while (at < whole.end_elf_addr && self->loop_parts->len < MAX_LOOP_PARTS)
    {
      guint64 before = at;
      TachoFlow flow = walk->arch->read_flow (walk->arch, TACHO_CODE_OF (file), &at, &target);
      TachoRule rule;

      if (at == before)
        break;
      if ((flow != TACHO_FLOW_JUMP && flow != TACHO_FLOW_BRANCH) || target == 0 ||
          is_in_parts (self, target))
        continue;
      rule = find_rule (self, walk, target);
      if (has_frame (walk, &rule) && tacho_elf_file_find_eh_frame (file, target, &part))
        g_array_append_val (self->loop_parts, part);
    }
}

const TachoRule *
tacho_interpreter_get_loop_rule (TachoInterpreter *self, TachoWalk *walk)
{
  TachoFde whole = g_array_index (self->loop_parts, TachoFde, 0);
  guint64 step = (whole.end_elf_addr - whole.start_elf_addr) / (N_RULE_PROBES + 1);

  if (self->loop_rule.kind != TACHO_RULE_OUTSIDE)
    return &self->loop_rule;
  tacho_module_blame (self->module);
  self->loop_rule.kind = TACHO_RULE_NONE;

  /* A probe may fall into an epilogue, where the frame is smaller. */
  for (guint i = 1; i <= N_RULE_PROBES; i++)
    {
      TachoRule rule = find_rule (self, walk, whole.start_elf_addr + i * step);

      if (has_frame (walk, &rule) && rule.cfa_offset > self->loop_rule.cfa_offset)
        self->loop_rule = rule;
    }
  find_cold_parts (self, walk, whole);
  return &self->loop_rule;
}

gboolean
tacho_interpreter_is_in_loop (TachoInterpreter *self, TachoWalk *walk, const TachoFrame *frame)
{
  if (frame->kind != TACHO_FRAME_ELF || frame->file != self->module->id)
    return FALSE;
  tacho_interpreter_get_loop_rule (self, walk);
  return is_in_parts (self, frame->addr);
}

TachoFrame
tacho_interpreter_get_loop_frame (const TachoInterpreter *self)
{
  return (TachoFrame){ g_array_index (self->loop_parts, TachoFde, 0).start_elf_addr,
                       { self->module->id },
                       TACHO_FRAME_ELF };
}

gboolean
tacho_interpreter_open_stack (const TachoSpaceRuntime *loaded, const TachoWalk *walk,
                              TachoLanguageStack *stack)
{
  const TachoInterpreter *self = loaded->runtime;

  *stack = tacho_language_stack_open (walk->user->language_stack, walk->user->language_stack_size);
  return self->descriptor.id != 0 && stack->head->interpreter_stamps[self->language] ==
                                         tacho_interpreter_get_stamp (&(TachoLoadedInterpreter){
                                             self->descriptor, loaded->bias });
}

void
tacho_interpreter_announce (const TachoSpaceRuntime *loaded, TachoWalk *walk)
{
  const TachoInterpreter *self = loaded->runtime;
  TachoInterpreterNews *news = &walk->news[self->language];

  if (walk->time_ns < walk->space->next_news_ns[self->language])
    return;
  walk->space->next_news_ns[self->language] = tacho_monotonic_ns () + NEWS_INTERVAL_NS;
  *news = (TachoInterpreterNews){
    { self->descriptor, loaded->bias }, self->module->id, self->language, ""
  };
  memcpy (news->version, self->version, sizeof news->version);
}
