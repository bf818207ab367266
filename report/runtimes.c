/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/runtimes.h"

#include "report/quality.h"

/* Of the profile, with an unnamed generated frame anywhere in the stack. */
#define NOTABLE_SHARE 0.02

/* Known by a file in the stack, since threads and processes rename themselves. */
static const struct
{
  const char *name;
  const char *files;
  const char *flags;
} runtimes[] = {
  { "Node", "^(node(js)?|libnode\\.so.*)$", "--perf-basic-prof or --perf-prof" },
  { "Deno", "^deno$", "--v8-flags=--perf-basic-prof" },
  { "Java", "^(java|libjvm\\.so)$",
    "-XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit" },
  { ".NET", "^(dotnet|libcoreclr\\.so)$", "DOTNET_PerfMapEnabled=1" },
  { "Erlang", "^beam\\.smp$", "+JPperf true" },
  { "Ruby", "^(lib)?ruby[-.\\d]*(\\.so.*)?$", "--yjit-perf" },
  { "Julia", "^(lib)?julia", "ENABLE_JITPROFILING=1" },
  { "Wasmtime", "^(lib)?wasmtime", "--profile=perfmap" },
  { "QEMU", "^qemu-", "-perfmap" },
};

#define UNNAMED (1U << G_N_ELEMENTS (runtimes))

typedef struct
{
  const TachoDict *dict;
  GRegex *patterns[G_N_ELEMENTS (runtimes)];
  GHashTable *known; /* from a string's id to its bits */
} Matcher;

/* One bit for each runtime that has a file or process of this name. */
static guint32
match_name (Matcher *self, TachoId name)
{
  g_autofree char *base = NULL;
  gpointer found;
  guint32 bits = 0;

  if (g_hash_table_lookup_extended (self->known, GUINT_TO_POINTER (name), NULL, &found))
    return GPOINTER_TO_UINT (found);
  base = g_path_get_basename (tacho_dict_string (self->dict, name));
  for (gsize i = 0; i < G_N_ELEMENTS (runtimes); i++)
    if (g_regex_match (self->patterns[i], base, 0, NULL))
      bits |= 1U << i;
  g_hash_table_insert (self->known, GUINT_TO_POINTER (name), GUINT_TO_POINTER (bits));
  return bits;
}

static gboolean
has_unnamed_code (const TachoDict *dict)
{
  for (TachoId id = 1; id < tacho_dict_count (dict, TACHO_TABLE_LOCATIONS); id++)
    if (tacho_dict_location (dict, id)->unknown == TACHO_UNKNOWN_NO_JIT_NAME)
      return TRUE;
  return FALSE;
}

static void
add_up (const TachoProfile *profile, Matcher *matcher, TachoAmount *amounts)
{
  guint32 n_stacks = tacho_dict_count (profile->dict, TACHO_TABLE_STACKS);
  g_autofree guint32 *stacks = g_new0 (guint32, n_stacks);

  for (TachoId id = 1; id < n_stacks; id++)
    {
      const TachoStack *stack = tacho_dict_stack (profile->dict, id);
      const TachoLocation *location = tacho_dict_location (profile->dict, stack->location);

      stacks[id] = stacks[stack->caller] |
                   match_name (matcher, tacho_dict_file (profile->dict, location->file)->path) |
                   (location->unknown == TACHO_UNKNOWN_NO_JIT_NAME ? UNNAMED : 0);
    }
  for (gsize i = 0; i < profile->n_rows; i++)
    {
      const TachoRow *row = &profile->rows[i];
      guint32 bits = stacks[row->stack];

      if (bits == UNNAMED)
        bits |= match_name (matcher, tacho_dict_task (profile->dict, row->task)->process);
      if (bits > UNNAMED)
        tacho_amount_add (&amounts[g_bit_nth_lsf (bits, -1)], row->amount);
    }
}

gboolean
tacho_runtimes_advise (const TachoProfile *profile, GPtrArray *notes)
{
  g_autoptr (GHashTable) known = g_hash_table_new (NULL, NULL);
  Matcher matcher = { .dict = profile->dict, .known = known };
  TachoAmount amounts[G_N_ELEMENTS (runtimes)] = { 0 };
  guint before = notes->len;

  if (!has_unnamed_code (profile->dict))
    return FALSE;
  for (gsize i = 0; i < G_N_ELEMENTS (runtimes); i++)
    matcher.patterns[i] = g_regex_new (runtimes[i].files, G_REGEX_RAW, 0, NULL);
  add_up (profile, &matcher, amounts);
  for (gsize i = 0; i < G_N_ELEMENTS (runtimes); i++)
    {
      double share = tacho_profile_share (profile, amounts[i]);

      g_regex_unref (matcher.patterns[i]);
      if (share >= NOTABLE_SHARE)
        tacho_notes_add (notes, "unnamed-jit",
                         "%.0f%% of the stacks have %s frames with no name; start it with %s",
                         100 * share, runtimes[i].name, runtimes[i].flags);
    }
  return notes->len > before;
}
