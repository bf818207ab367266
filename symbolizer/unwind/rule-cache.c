/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/unwind/rule-cache.h"

#include "base/map.h"
#include "symbolizer/arch/scan.h"
#include "symbolizer/unwind/cfi-rule.h"
#include "symbolizer/unwind/runtime.h"

#include <gelf.h>
#include <string.h>

#define MAX_ENTRY_CODE_SIZE 256
#define MAX_LAST_INSTRUCTIONS 6
#define MAX_CLOSED_FUNCTION_SIZE 16384

struct TachoRuleCache
{
  TachoMap by_address; /* to one more than an index in @rules */
  TachoMap by_code;    /* likewise */
  TachoMap by_hash;    /* likewise: most addresses share their rule with many others */
  GArray *rules;
  TachoMap calls;
};

TachoRuleCache *
tacho_rule_cache_new (void)
{
  TachoRuleCache *self = g_new0 (TachoRuleCache, 1);

  self->rules = g_array_new (FALSE, FALSE, sizeof (TachoRule));
  return self;
}

static void
clear (TachoRuleCache *self)
{
  tacho_map_clear (&self->by_address);
  tacho_map_clear (&self->by_code);
  tacho_map_clear (&self->by_hash);
  tacho_map_clear (&self->calls);
  g_array_set_size (self->rules, 0);
}

void
tacho_rule_cache_free (TachoRuleCache *self)
{
  clear (self);
  g_array_unref (self->rules);
  g_free (self);
}

static guint64
get_entry_point (TachoModule *module)
{
  GElf_Ehdr header;

  return gelf_getehdr (module->elf, &header) != NULL ? header.e_entry : 0;
}

/* Whether the code at @start_elf_addr, which may be 0, runs to @elf_addr without a jump. */
static gboolean
runs_straight_to (const TachoArch *arch, TachoModule *module, guint64 start_elf_addr,
                  guint64 elf_addr)
{
  guint64 at = start_elf_addr, target;

  if (at == 0 || elf_addr - at >= MAX_ENTRY_CODE_SIZE)
    return FALSE;
  for (;;)
    {
      TachoFlow flow = arch->read_flow (arch, TACHO_CODE_OF (module->file), &at, &target);

      if (elf_addr < at)
        return TRUE;
      if (flow >= TACHO_FLOW_JUMP)
        return FALSE;
    }
}

/* Whether the code at @elf_addr makes one call and then halts. */
static gboolean
calls_and_halts (const TachoArch *arch, TachoModule *module, guint64 elf_addr)
{
  guint n_calls = 0;
  guint64 target;

  for (guint i = 0; i < MAX_LAST_INSTRUCTIONS; i++)
    {
      TachoFlow flow = arch->read_flow (arch, TACHO_CODE_OF (module->file), &elf_addr, &target);

      if (flow > TACHO_FLOW_CALL)
        return flow == TACHO_FLOW_HALT && n_calls == 1;
      n_calls += flow == TACHO_FLOW_CALL;
    }
  return FALSE;
}

static gboolean
find_signal_rule (const TachoArch *arch, TachoModule *module, guint64 next_elf_addr,
                  TachoRule *rule)
{
  if (!arch->is_signal_return (arch, TACHO_CODE_OF (module->file), next_elf_addr,
                               &rule->cfa_offset))
    return FALSE;
  rule->kind = TACHO_RULE_SIGNAL;
  rule->flags |= TACHO_RULE_IS_PLANTED | TACHO_RULE_INTERRUPTS;
  return TRUE;
}

static void
derive (const TachoArch *arch, TachoModule *module, guint64 elf_addr, gboolean in_call,
        TachoRule *rule)
{
  guint64 next_elf_addr = elf_addr + in_call, target;
  TachoFde fde;
  Dwarf_CFI *cfi = tacho_module_find_eh_frame (module, elf_addr, &fde);
  gboolean is_doubtful = cfi == NULL || next_elf_addr == fde.end_elf_addr;

  /* Well inside an unwind entry, the code itself need not be paged in. */
  if (is_doubtful)
    {
      if (find_signal_rule (arch, module, next_elf_addr, rule))
        return;
      if (in_call && arch->is_fibre_return (arch, TACHO_CODE_OF (module->file), next_elf_addr) &&
          !arch->follows_call (arch, TACHO_CODE_OF (module->file), next_elf_addr, &target))
        {
          module->fibre_return_elf_addr = next_elf_addr;
          rule->flags |= TACHO_RULE_IS_PLANTED;
        }
    }

  /* glibc's tables claim that the code which ends a fibre has a caller. */
  if (runs_straight_to (arch, module, module->fibre_return_elf_addr, next_elf_addr))
    {
      rule->kind = TACHO_RULE_ENTRY;
      return;
    }

  if (cfi == NULL)
    {
      if (!in_call && arch->follows_clone (arch, TACHO_CODE_OF (module->file), elf_addr))
        rule->flags |= TACHO_RULE_AFTER_CLONE;
      for (const TachoFileRuntime *held = module->runtimes;
           held < module->runtimes + module->n_runtimes; held++)
        if (held->ops->find_rule != NULL &&
            held->ops->find_rule (held->runtime, arch, elf_addr, in_call, rule))
          return;
      cfi = tacho_module_find_debug_frame (module, elf_addr, &fde);
    }

  /* Wrong tables, as halfway through swapcontext, give a function's address for a caller. */
  if (is_doubtful && in_call &&
      !arch->follows_call (arch, TACHO_CODE_OF (module->file), next_elf_addr, &target))
    rule->flags |= TACHO_RULE_IS_NO_CALL;
  else if (is_doubtful && in_call && cfi != NULL && next_elf_addr == fde.end_elf_addr)
    rule->flags |= TACHO_RULE_NEVER_RETURNS;

  /* Boost.Context has the function of a fibre return to code that ends the process. */
  if ((rule->flags & TACHO_RULE_IS_NO_CALL) && calls_and_halts (arch, module, next_elf_addr))
    {
      rule->kind = TACHO_RULE_ENTRY;
      rule->flags |= TACHO_RULE_IS_PLANTED;
      return;
    }

  /* ld.so's entry point has no unwind entry. */
  if (cfi != NULL ? fde.start_elf_addr == get_entry_point (module)
                  : runs_straight_to (arch, module, get_entry_point (module), elf_addr))
    rule->flags |= TACHO_RULE_AT_ELF_ENTRY;
  if (cfi == NULL || !tacho_cfi_find_rule (arch, cfi, elf_addr, rule))
    tacho_scan (arch, TACHO_CODE_OF (module->file), next_elf_addr, in_call, rule);
  else if (rule->flags & TACHO_RULE_INTERRUPTS)
    find_signal_rule (arch, module, next_elf_addr, rule);
  else
    arch->amend_rule (arch, TACHO_CODE_OF (module->file), &fde, next_elf_addr, in_call, rule);
}

static guint32
intern (TachoRuleCache *self, const TachoRule *rule)
{
  guint64 words[sizeof *rule / sizeof (guint64)], hash = 0;
  guint32 number;

  if (MAX (self->by_address.count + self->by_code.count, self->rules->len) >=
      TACHO_MAX_CACHED_RULES)
    clear (self);
  memcpy (words, rule, sizeof words);
  for (gsize i = 0; i < G_N_ELEMENTS (words); i++)
    hash = tacho_hash (hash ^ words[i]);
  number = tacho_map_get (&self->by_hash, hash);
  if (number != 0 &&
      !memcmp (&g_array_index (self->rules, TachoRule, number - 1), rule, sizeof *rule))
    return number;
  g_array_append_vals (self->rules, rule, 1);
  tacho_map_set (&self->by_hash, hash, self->rules->len);
  return self->rules->len;
}

static guint32
fill (TachoRuleCache *self, TachoModule *module, guint64 file_offset, gboolean in_call)
{
  TachoRule rule = { .kind = TACHO_RULE_OUTSIDE };
  const TachoArch *arch;
  guint64 elf_addr;

  tacho_module_blame (module);
  arch = tacho_arch_for_elf (module->elf);
  if (tacho_elf_file_offset_to_addr (module->file, file_offset, &elf_addr))
    {
      rule.kind = TACHO_RULE_NONE;
      rule.offset_to_addr = elf_addr - file_offset;
      if (arch != NULL && arch->word_size == 4)
        rule.flags |= TACHO_RULE_IS_32_BIT;
      if (arch != NULL)
        derive (arch, module, elf_addr, in_call, &rule);
    }
  return intern (self, &rule);
}

static guint32
fill_by_code (TachoRuleCache *self, TachoModule *module, guint64 elf_addr, gboolean in_call)
{
  TachoMachineCode code = { tacho_file_code_get_bytes, .source = module->file };
  TachoRule rule = { .kind = TACHO_RULE_NONE };
  const TachoArch *arch;

  tacho_module_blame (module);
  arch = tacho_arch_for_elf (module->elf);
  if (arch != NULL && elf_addr <= G_MAXINT32)
    tacho_scan_past_jumps (arch, &code, elf_addr + in_call, in_call, &rule);
  return intern (self, &rule);
}

static inline const TachoRule *
look_up (TachoRuleCache *self, TachoMap *map, __typeof__ (fill) *make, TachoModule *module,
         guint64 place, gboolean in_call)
{
  guint64 key = tacho_map_key (module->id, (guint32) (place << 1) | (in_call != FALSE));
  gboolean fits_key = place <= G_MAXINT32;
  guint32 number = fits_key ? tacho_map_get (map, key) : 0;

  if (G_UNLIKELY (number == 0))
    {
      number = make (self, module, place, in_call);
      if (fits_key)
        tacho_map_set (map, key, number);
    }
  return &g_array_index (self->rules, TachoRule, number - 1);
}

const TachoRule *
tacho_rule_cache_get (TachoRuleCache *self, TachoModule *module, guint64 file_offset,
                      gboolean in_call)
{
  return look_up (self, &self->by_address, fill, module, file_offset, in_call);
}

const TachoRule *
tacho_rule_cache_get_by_code (TachoRuleCache *self, TachoModule *module, guint64 elf_addr,
                              gboolean in_call)
{
  return look_up (self, &self->by_code, fill_by_code, module, elf_addr, in_call);
}

static TachoCall
classify_call (TachoModule *module, guint64 elf_addr)
{
  const TachoArch *arch = tacho_arch_for_elf (module->elf);
  TachoCall call = TACHO_CALL_CLOSED;
  guint64 at, target;
  TachoFde fde;

  if (arch == NULL || !arch->follows_call (arch, TACHO_CODE_OF (module->file), elf_addr, &at))
    return TACHO_CALL_NONE;
  if (!tacho_elf_file_find_eh_frame (module->file, at, &fde) ||
      fde.end_elf_addr - at > MAX_CLOSED_FUNCTION_SIZE)
    return TACHO_CALL_OPEN;

  while (at < fde.end_elf_addr)
    {
      TachoFlow flow = arch->read_flow (arch, TACHO_CODE_OF (module->file), &at, &target);

      if (flow == TACHO_FLOW_JUMP && target == 0)
        return TACHO_CALL_OPEN;
      if ((flow == TACHO_FLOW_JUMP || flow == TACHO_FLOW_BRANCH) &&
          (target < fde.start_elf_addr || target >= fde.end_elf_addr))
        call = TACHO_CALL_DIRECT;

      /* glibc's clone runs on past the end of its entry. */
      if (at >= fde.end_elf_addr && flow == TACHO_FLOW_ON)
        return TACHO_CALL_OPEN;
    }
  return call;
}

TachoCall
tacho_rule_cache_get_call (TachoRuleCache *self, TachoModule *module, guint64 elf_addr)
{
  guint64 key = tacho_map_key (module->id, (guint32) elf_addr);
  gboolean fits_key = elf_addr <= G_MAXUINT32;
  TachoCall call = fits_key ? tacho_map_get (&self->calls, key) : 0;

  if (call == 0)
    {
      tacho_module_blame (module);
      call = classify_call (module, elf_addr);
      if (self->calls.count >= TACHO_MAX_CACHED_RULES)
        tacho_map_clear (&self->calls);
      if (fits_key)
        tacho_map_set (&self->calls, key, call);
    }
  return call;
}
