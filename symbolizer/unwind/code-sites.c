/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/unwind/code-sites.h"

#include "symbolizer/arch/scan.h"

#define MAX_SITES 256 /* in one page */
#define MAX_INSTRUCTION_SIZE 16

typedef struct
{
  TachoRule rule;
  guint32 version;   /* of the page */
  gboolean had_name; /* which tells where its function starts */
} Site;

typedef struct
{
  TachoWalk *walk;
  guint8 across[2 * MAX_INSTRUCTION_SIZE]; /* the end of one page and the start of the next */
} Source;

static TachoCodePage *
get_fresh_page (TachoWalk *walk, guint64 runtime_addr)
{
  return tacho_memory_get_page (walk->space->memory, runtime_addr, walk->time_ns);
}

static const guint8 *
get_bytes (gpointer data, guint64 runtime_addr, gsize *size)
{
  Source *source = data;
  const TachoCodePage *page = get_fresh_page (source->walk, runtime_addr);
  gsize offset = runtime_addr - page->runtime_addr;

  *size = page->version != 0 ? TACHO_CODE_PAGE_SIZE - offset : 0;
  if (*size == 0 || *size >= MAX_INSTRUCTION_SIZE)
    return *size > 0 ? page->bytes + offset : NULL;

  memcpy (source->across, page->bytes + offset, *size);
  page = get_fresh_page (source->walk, runtime_addr + *size);
  if (page->version != 0)
    {
      memcpy (source->across + *size, page->bytes, MAX_INSTRUCTION_SIZE);
      *size += MAX_INSTRUCTION_SIZE;
    }
  return source->across;
}

static gboolean
find_rule (gpointer data, guint64 runtime_addr, TachoRule *rule)
{
  TachoWalk *walk = ((Source *) data)->walk;
  TachoPlace place;
  gboolean is_found =
      tacho_walk_locate (walk, runtime_addr, FALSE, &place) && place.rule.kind == TACHO_RULE_CFI;

  tacho_modules_blame_none (walk->space->modules);
  if (is_found)
    *rule = place.rule;
  return is_found;
}

static gboolean
has_tables (gpointer data, guint64 runtime_addr)
{
  TachoRule rule;

  return find_rule (data, runtime_addr, &rule);
}

/* @runtime_addr is inside the instruction. */
static guint64
get_key (guint64 runtime_addr, gboolean in_call)
{
  return runtime_addr % TACHO_CODE_PAGE_SIZE * 2 + (in_call != FALSE);
}

static Site *
find_site (const TachoCodePage *page, guint64 key)
{
  guint32 number = tacho_map_get (&page->site_numbers, key);

  return number != 0 ? &g_array_index (page->sites, Site, number - 1) : NULL;
}

static Site *
ensure_site (TachoCodePage *page, guint64 key)
{
  if (page->sites == NULL)
    page->sites = g_array_new (FALSE, FALSE, sizeof (Site));
  if (find_site (page, key) != NULL)
    return find_site (page, key);
  if (page->sites->len == MAX_SITES)
    {
      g_array_set_size (page->sites, 0);
      tacho_map_clear (&page->site_numbers);
    }
  g_array_set_size (page->sites, page->sites->len + 1);
  tacho_map_set (&page->site_numbers, key, page->sites->len);
  return &g_array_index (page->sites, Site, page->sites->len - 1);
}

/* For a function that never returns, if the runtime has said where it starts. That is better than
 * the scan's guess at a start. */
static void
follow_from_start (TachoWalk *walk, const TachoMachineCode *code, guint64 runtime_addr,
                   TachoRule *rule)
{
  guint32 entry = tacho_walk_find_jit_entry (walk, runtime_addr - 1);
  const TachoJitEntry *function = entry != 0 ? tacho_jit_get_entry (walk->space->jit, entry) : NULL;
  TachoRule found = { .kind = TACHO_RULE_NONE };

  if (function != NULL)
    tacho_scan_to_call (walk->arch, code, function->runtime_addr, runtime_addr, &found);
  if (found.kind == TACHO_RULE_SCANNED)
    *rule = found;
}

static gboolean
wants_start (const TachoRule *rule)
{
  return !(rule->flags & (TACHO_RULE_RETURNS | TACHO_RULE_IS_NO_CALL));
}

static gboolean
has_gained_name (TachoWalk *walk, const Site *site, guint64 runtime_addr)
{
  return wants_start (&site->rule) && !site->had_name &&
         tacho_walk_find_jit_entry (walk, runtime_addr) != 0;
}

gboolean
tacho_code_sites_follow (TachoWalk *walk, guint64 runtime_addr, gboolean in_call, gboolean afresh,
                         TachoRule *rule)
{
  TachoMachineCode code = { .get_bytes = get_bytes,
                            .has_tables = has_tables,
                            .find_rule = find_rule,
                            .source = &(Source){ .walk = walk } };
  guint64 inside = runtime_addr - in_call, key = get_key (inside, in_call), target;
  const TachoCodePage *page;
  const Site *known;
  guint32 version;

  *rule = (TachoRule){ .kind = TACHO_RULE_NONE };
  if (walk->space->memory == NULL)
    return FALSE;
  tacho_modules_blame_none (walk->space->modules);
  page = tacho_memory_get_page (walk->space->memory, inside, afresh ? walk->time_ns : G_MININT64);
  known = find_site (page, key);
  if (known != NULL &&
      (!afresh || (known->version == page->version && !has_gained_name (walk, known, inside))))
    {
      *rule = known->rule;
      return TRUE;
    }
  version = get_fresh_page (walk, inside)->version;
  if (version == 0)
    return FALSE;

  if (in_call && !walk->arch->follows_call (walk->arch, &code, runtime_addr, &target))
    rule->flags = TACHO_RULE_IS_NO_CALL;
  else
    tacho_scan (walk->arch, &code, runtime_addr, in_call, rule);
  if (in_call && wants_start (rule))
    follow_from_start (walk, &code, runtime_addr, rule);
  *ensure_site (get_fresh_page (walk, inside), key) =
      (Site){ *rule, version, tacho_walk_find_jit_entry (walk, inside) != 0 };
  return TRUE;
}
