/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A diff whose rows are units, processes and so on. */
#include "report/diff-noise.h"

typedef struct
{
  TachoDiff *diff;
  GArray *entries;
  GHashTable *numbers; /* from a name to one more than the index */
} Builder;

static guint
find_entry (Builder *self, const TachoGroup *group)
{
  gint32 id = group->tid != 0 ? group->tid : group->pid;
  g_autofree char *text = id != 0 ? g_strdup_printf ("%s (%d)", group->name, id) : NULL;
  char *name = g_string_chunk_insert_const (self->diff->labels, text != NULL ? text : group->name);
  guint number = GPOINTER_TO_UINT (g_hash_table_lookup (self->numbers, name));

  if (number == 0)
    {
      TachoDiffEntry entry = { self->entries->len, name, .path = "", .library = "" };

      number = g_array_append_val (self->entries, entry)->len;
      g_hash_table_insert (self->numbers, name, GUINT_TO_POINTER (number));
    }
  return number - 1;
}

/* Adds the groups of @tree to @entries, which are numbered like those of the builder. */
static void
add_groups (Builder *self, const TachoTree *tree, guint side, GArray *entries)
{
  g_autoptr (GArray) groups = tacho_groups_collect (tree, self->diff->grouping);

  for (guint i = 0; i < groups->len; i++)
    {
      const TachoGroup *group = &g_array_index (groups, TachoGroup, i);
      guint index = find_entry (self, group);
      TachoDiffEntry *entry = &g_array_index (entries, TachoDiffEntry, index);

      tacho_amount_add (&entry->self.amount[side], group->self);
      tacho_amount_add (&entry->total.amount[side], group->total);
    }
}

static void
add_run (Builder *self, guint side, guint number)
{
  TachoDiff *diff = self->diff;
  const TachoProfile run = tacho_profile_get_run (diff->profiles[side], number);
  double divisor = tacho_measure_get_run_divisor (diff->measure, diff->profiles[side], number);
  g_autoptr (TachoTree) tree = tacho_tree_new_full (&run, FALSE, 1);
  g_autoptr (GArray) own = g_array_new (FALSE, TRUE, sizeof (TachoDiffEntry));
  TachoDiffEntry whole = { 0 };

  add_groups (self, tree, side, g_array_set_size (own, self->entries->len));
  for (guint i = 0; i < own->len; i++)
    tacho_diff_add_run (diff, &g_array_index (self->entries, TachoDiffEntry, i), side,
                        &g_array_index (own, TachoDiffEntry, i), divisor);
  whole.total.amount[side] = run.total;
  tacho_diff_add_run (diff, &diff->nodes[0].entry, side, &whole, divisor);
}

TachoDiff *
tacho_diff_new_by (const TachoProfile *before, const TachoProfile *after, TachoMeasure measure,
                   TachoGrouping grouping)
{
  g_autoptr (TachoTree) tree_before = tacho_tree_new_full (before, FALSE, 1);
  g_autoptr (TachoTree) tree_after = tacho_tree_new_full (after, FALSE, 1);
  g_autoptr (GHashTable) numbers = g_hash_table_new (NULL, NULL);
  TachoDiff *self = g_new (TachoDiff, 1);
  Builder builder = { self, g_array_new (FALSE, FALSE, sizeof (TachoDiffEntry)), numbers };

  *self = (TachoDiff){ { before, after }, measure,
                       grouping,          .nodes = g_new0 (TachoDiffNode, 1),
                       .n_nodes = 1,      .labels = g_string_chunk_new (256) };
  tacho_diff_set_scale (self, tree_before, tree_after);
  add_groups (&builder, tree_before, 0, builder.entries);
  add_groups (&builder, tree_after, 1, builder.entries);
  for (guint side = 0; side < 2; side++)
    {
      self->nodes[0].entry.total.amount[side] = self->profiles[side]->total;
      for (guint run = 0; self->profiles[side]->n_runs > 1 && run < self->profiles[side]->n_runs;
           run++)
        add_run (&builder, side, run);
    }
  tacho_diff_finish (self, builder.entries);
  return self;
}
