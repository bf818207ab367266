/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/diff.h"

#include "base/map.h"
#include "report/diff-functions.h"
#include "report/diff-noise.h"
#include "report/file-labels.h"

#include <string.h>

#define NOTABLE_RATIO 1.1

typedef struct
{
  GArray *functions;
  GHashTable *by_key; /* to one more than the index */
  GHashTable *moves;  /* see tacho_pair_files; NULL if files do not count */
  GStringChunk *labels;
  GArray *nodes;
  TachoMap children;
} Builder;

/* Makes the file of @entry true for @function too, which is about to be added to it. */
static void
relabel (Builder *builder, TachoDiffEntry *entry, const TachoFunction *function)
{
  g_autofree char *both = NULL;

  if (*function->path == '\0' || g_str_equal (tacho_path_find_last_part (entry->library),
                                              tacho_path_find_last_part (function->library)))
    return;
  if (builder->moves == NULL)
    entry->path = entry->library = "";
  else
    {
      both = g_strconcat (function->library, " -> ", entry->library, NULL);
      entry->library = g_string_chunk_insert_const (builder->labels, both);
    }
}

/* As in a report, a function is a name in a file. */
static guint32
find_function (Builder *builder, const TachoFunction *function, const char *name)
{
  const char *path = builder->moves != NULL ? function->path : "";
  const char *moved = builder->moves != NULL ? g_hash_table_lookup (builder->moves, path) : NULL;
  guint32 number;
  char *key;

  path = moved != NULL ? moved : path;
  key = g_strdup_printf ("%d %zu %s%s", (function->marks & TACHO_MARK_KERNEL) != 0, strlen (path),
                         path, name);
  number = GPOINTER_TO_UINT (g_hash_table_lookup (builder->by_key, key));
  if (number == 0)
    {
      TachoDiffEntry entry = { builder->functions->len, name, function->path, function->library,
                               .marks = function->marks };

      g_array_append_val (builder->functions, entry);
      number = builder->functions->len;
    }
  else
    relabel (builder, &g_array_index (builder->functions, TachoDiffEntry, number - 1), function);
  g_hash_table_insert (builder->by_key, key, GUINT_TO_POINTER (number));
  return number - 1;
}

/* Whether a function was inlined is left out of the key, since that differs between builds. */
static guint32
find_node (Builder *builder, guint32 parent, guint32 function, guint32 marks)
{
  guint32 id = tacho_map_get (&builder->children, tacho_map_key (parent, function));

  if (id == 0)
    {
      TachoDiffNode *above = &g_array_index (builder->nodes, TachoDiffNode, parent);
      TachoDiffNode node = {
        .parent = parent,
        .next_sibling = above->first_child,
        .entry = { function, .marks = marks },
      };

      id = above->first_child = builder->nodes->len;
      g_array_append_val (builder->nodes, node);
      tacho_map_set (&builder->children, tacho_map_key (parent, function), id);
    }
  return id;
}

/* Beside a recording, the first field of folded text can only be a thread's name. */
static TachoTree *
make_tree (const TachoProfile *profile, const TachoProfile *other)
{
  return tacho_tree_new_full (profile, profile->is_folded && other->is_folded, 0);
}

/* @functions gives the entry of each of the tree's functions. */
static void
add_amounts (Builder *builder, const TachoTree *tree, guint side, const guint32 *functions)
{
  g_autofree guint32 *nodes = g_new0 (guint32, tree->n_nodes);
  g_autofree TachoAmount *totals =
      tacho_tree_total_classes (tree, functions, MAX (builder->functions->len, 1));

  for (guint i = 0; i < builder->functions->len; i++)
    g_array_index (builder->functions, TachoDiffEntry, i).total.amount[side] = totals[i];

  for (guint32 id = 1; id < tree->n_costs; id++)
    if (tree->costs[id].waited.count > 0)
      tacho_amount_add (
          &g_array_index (builder->functions, TachoDiffEntry, functions[id]).waited.amount[side],
          tree->costs[id].waited);

  for (guint32 id = 0; id < tree->n_nodes; id++)
    {
      const TachoNode *node = &tree->nodes[id];
      TachoDiffEntry *entry;

      if (id != 0)
        {
          entry = &g_array_index (builder->functions, TachoDiffEntry, functions[node->function]);
          tacho_amount_add (&entry->self.amount[side], node->self);
          nodes[id] =
              find_node (builder, nodes[node->parent], functions[node->function], node->marks);
        }
      entry = &g_array_index (builder->nodes, TachoDiffNode, nodes[id]).entry;
      tacho_amount_add (&entry->self.amount[side], node->self);
      tacho_amount_add (&entry->total.amount[side], node->total);
    }
}

/* Gives each run entries of its own, under the numbers that the whole side has made. */
static void
add_run (TachoDiff *self, Builder builder, guint side, guint number, const guint32 *functions)
{
  const TachoProfile run = tacho_profile_get_run (self->profiles[side], number);
  double divisor = tacho_measure_get_run_divisor (self->measure, self->profiles[side], number);
  g_autoptr (TachoTree) tree = make_tree (&run, self->profiles[!side]);
  g_autoptr (GArray) own_functions = g_array_new (FALSE, TRUE, sizeof (TachoDiffEntry));
  g_autoptr (GArray) own_nodes = g_array_new (FALSE, TRUE, sizeof (TachoDiffNode));
  Builder own = builder;

  own.functions = g_array_set_size (own_functions, builder.functions->len);
  own.nodes = g_array_set_size (own_nodes, builder.nodes->len);
  add_amounts (&own, tree, side, functions);
  for (guint i = 0; i < own_functions->len; i++)
    tacho_diff_add_run (self, &g_array_index (builder.functions, TachoDiffEntry, i), side,
                        &g_array_index (own_functions, TachoDiffEntry, i), divisor);
  for (guint i = 0; i < own_nodes->len; i++)
    tacho_diff_add_run (self, &g_array_index (builder.nodes, TachoDiffNode, i).entry, side,
                        &g_array_index (own_nodes, TachoDiffNode, i).entry, divisor);
}

static void
add_side (TachoDiff *self, Builder *builder, const TachoTree *tree, guint side, const char **names)
{
  const TachoProfile *profile = tree->profile;
  g_autofree guint32 *functions = g_new0 (guint32, tree->n_costs);

  for (guint32 id = 1; id < tree->n_costs; id++)
    if (id != TACHO_TRUNCATED || profile->truncated > 0)
      functions[id] =
          find_function (builder, tacho_frames_get_function (profile->frames, id), names[id]);
  add_amounts (builder, tree, side, functions);
  for (guint run = 0; profile->n_runs > 1 && run < profile->n_runs; run++)
    add_run (self, *builder, side, run, functions);
}

TachoDiff *
tacho_diff_new (const TachoProfile *before, const TachoProfile *after, TachoMeasure measure,
                TachoPairing pairing)
{
  g_autoptr (TachoTree) tree_before = make_tree (before, after);
  g_autoptr (TachoTree) tree_after = make_tree (after, before);
  g_autoptr (GHashTable) by_key = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  g_autoptr (GHashTable) moves =
      pairing != TACHO_PAIR_ALL ? tacho_pair_files (tree_before, tree_after, pairing) : NULL;
  const TachoDiffNode root = { .entry = { .name = "", .path = "", .library = "" } };
  TachoDiff *self = g_new0 (TachoDiff, 1);
  Builder builder = {
    .functions = g_array_new (FALSE, FALSE, sizeof (TachoDiffEntry)),
    .by_key = by_key,
    .moves = moves,
    .labels = g_string_chunk_new (256),
    .nodes = g_array_new (FALSE, FALSE, sizeof (TachoDiffNode)),
  };
  g_auto (TachoDiffNames) paired =
      tacho_pair_functions (tree_before, tree_after, moves, builder.labels);

  self->profiles[0] = before;
  self->profiles[1] = after;
  self->measure = measure;
  tacho_diff_set_scale (self, tree_before, tree_after);
  self->labels = builder.labels;
  g_array_append_val (builder.nodes, root);
  /* The later side first, so that entries carry its files and marks. */
  add_side (self, &builder, tree_after, 1, paired.names[1]);
  add_side (self, &builder, tree_before, 0, paired.names[0]);
  tacho_map_clear (&builder.children);

  self->n_nodes = builder.nodes->len;
  self->nodes = (TachoDiffNode *) (void *) g_array_free (builder.nodes, FALSE);
  for (guint32 id = 1; id < self->n_nodes; id++)
    {
      TachoDiffEntry *entry = &self->nodes[id].entry;
      const TachoDiffEntry *function =
          &g_array_index (builder.functions, TachoDiffEntry, entry->function);

      entry->name = function->name;
      entry->path = function->path;
      entry->library = function->library;
    }
  tacho_diff_finish (self, builder.functions);
  return self;
}

void
tacho_diff_free (TachoDiff *self)
{
  g_free (self->functions);
  g_free (self->nodes);
  g_string_chunk_free (self->labels);
  g_free (self);
}

char *
tacho_diff_describe (const TachoDiff *self)
{
  const TachoProfile *profile = self->profiles[1];
  const double *whole = self->nodes[0].entry.total.value;
  g_autofree char *what = tacho_measure_describe (self->measure, profile);
  g_autofree char *before = tacho_measure_format (self->measure, profile, whole[0]);
  g_autofree char *after = tacho_measure_format (self->measure, profile, whole[1]);

  if (self->measure == TACHO_MEASURE_SHARE)
    return g_strdup ("shares of each side's total");
  return g_strdup_printf (
      "%s%s: %s before, %s after", what,
      self->measure == TACHO_MEASURE_AMOUNT && tacho_diff_has_runs (self) ? " of a run" : "",
      before, after);
}

char *
tacho_diff_dup_caution (const TachoDiff *self)
{
  const TachoProfile *before = self->profiles[0], *after = self->profiles[1];
  double ratio = (double) after->total.weight / (double) MAX (before->total.weight, 1);

  if (self->measure != TACHO_MEASURE_SHARE || before->is_time != after->is_time ||
      MAX (ratio, 1 / ratio) < NOTABLE_RATIO)
    return NULL;
  return g_strdup_printf ("The total is %.3g times what it was, and points compare shares of it. "
                          "If both sides did the same work, use --absolute.",
                          ratio);
}
