/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/formats/flame.h"

#include "base/clock.h"
#include "base/map.h"
#include "base/units.h"
#include "report/output/string-table.h"
#include "report/quality.h"
#include "report/threads.h"
#include "report/warnings.h"

/* The tree as it is found: parents come before their children, but not yet in preorder. */
typedef struct
{
  TachoFlame *flame;
  GArray *nodes;
  TachoStringTable *keys; /* numbers the processes, by name */
  guint32 first_keyed;
} Builder;

typedef struct
{
  guint32 process;
  guint32 copy;
} Copy;

/* The call tree is over all processes, and each gets its own copy of the nodes that it uses. */
typedef struct
{
  Copy *first;     /* by node; most have just one */
  TachoMap others; /* from a process and a node */
  GArray *pending;
} Copies;

static TachoFlameKind
kind_of (guint32 marks)
{
  if (marks & TACHO_MARK_TRUNCATED)
    return TACHO_FLAME_TRUNCATED;
  if (marks & TACHO_MARK_KERNEL)
    return TACHO_FLAME_KERNEL;
  if (marks & TACHO_MARK_JIT)
    return TACHO_FLAME_JIT;
  return marks & TACHO_MARK_UNKNOWN ? TACHO_FLAME_UNKNOWN : TACHO_FLAME_INLINED;
}

static Builder
start_flame (const TachoProfile *profile, gsize n_rows)
{
  const TachoFlameFunction all = { "all", "", "", TACHO_FLAME_PROCESS };
  Builder builder = {
    .flame = g_new0 (TachoFlame, 1),
    .nodes = g_array_new (FALSE, TRUE, sizeof (TachoFlameNode)),
    .keys = tacho_string_table_new (),
  };

  builder.flame->profile = profile;
  builder.flame->functions = g_array_new (FALSE, FALSE, sizeof (TachoFlameFunction));
  builder.flame->rows = g_array_sized_new (FALSE, FALSE, sizeof (TachoFlameRow), n_rows);
  builder.flame->facts = g_ptr_array_new_with_free_func (g_free);
  builder.flame->notices = g_ptr_array_new_with_free_func (g_free);
  g_array_append_val (builder.flame->functions, all);
  g_array_set_size (builder.nodes, 1);
  return builder;
}

static guint32
find_function (Builder *builder, const TachoFlameFunction *function)
{
  guint32 id = builder->first_keyed + tacho_string_table_add (builder->keys, function->name);

  if (id == builder->flame->functions->len)
    g_array_append_vals (builder->flame->functions, function, 1);
  return id;
}

static guint32
add_node (Builder *builder, guint32 parent, guint32 function, guint32 marks)
{
  TachoFlameKind *kind =
      &g_array_index (builder->flame->functions, TachoFlameFunction, function).kind;
  TachoFlameNode node = {
    .parent = parent,
    .function = function,
    .origin = builder->nodes->len,
    .inlined = (marks & TACHO_MARK_INLINED) != 0,
    .truncated = (marks & TACHO_MARK_TRUNCATED) ||
                 g_array_index (builder->nodes, TachoFlameNode, parent).truncated,
  };

  if (*kind == TACHO_FLAME_INLINED && !node.inlined)
    *kind = TACHO_FLAME_NATIVE;
  g_array_append_val (builder->nodes, node);
  return node.origin;
}

static TachoFlame *
finish_flame (Builder *builder)
{
  TachoFlame *self = builder->flame;
  const TachoFlameNode *found = &g_array_index (builder->nodes, TachoFlameNode, 0);
  g_autofree guint32 *descendants = g_new0 (guint32, builder->nodes->len);
  g_autofree guint32 *places = g_new0 (guint32, builder->nodes->len);

  self->n_nodes = builder->nodes->len;
  self->nodes = g_new0 (TachoFlameNode, self->n_nodes);
  for (guint32 id = self->n_nodes; id-- > 1;)
    descendants[found[id].parent] += descendants[id] + 1;
  /* Each child takes the last part of the room that is left below its parent. */
  for (guint32 id = 1; id < self->n_nodes; id++)
    {
      guint32 parent = found[id].parent;

      descendants[parent] -= descendants[id] + 1;
      places[id] = places[parent] + 1 + descendants[parent];
      self->nodes[places[id]] = found[id];
      self->nodes[places[id]].parent = places[parent];
    }
  for (guint i = 0; i < self->rows->len; i++)
    {
      TachoFlameRow *row = &g_array_index (self->rows, TachoFlameRow, i);

      row->node = places[row->node];
    }
  g_array_unref (builder->nodes);
  tacho_string_table_free (builder->keys);
  return self;
}

static void
add_notices (TachoFlame *self, const TachoProfile *profile, const char *prefix)
{
  g_autoptr (GPtrArray) warnings = tacho_warnings_collect (profile);

  for (guint i = 0; i < warnings->len; i++)
    {
      char *notice = g_strconcat (prefix, ((TachoNote *) warnings->pdata[i])->text, NULL);

      notice[0] = g_ascii_toupper (notice[0]);
      g_ptr_array_add (self->notices, notice);
    }
}

static void
add_count (TachoFlame *self, const char *before, guint64 count, const char *after)
{
  GString *text = g_string_new (NULL);

  g_string_printf (text, "%" G_GUINT64_FORMAT, count);
  for (gssize at = (gssize) text->len - 3; at > 0; at -= 3)
    g_string_insert_c (text, at, ',');
  g_string_append (g_string_prepend (text, before), after);
  g_ptr_array_add (self->facts, g_string_free (text, FALSE));
}

/* Two ranges of the history differ in nothing but their times. */
static void
add_side (TachoFlame *self, const TachoProfile *profile, const char *label)
{
  gboolean dated = tacho_quality_has_clock (profile->merge) && profile->extent.first_ns > 0;
  g_autofree char *span = tacho_format_span (profile->extent);
  g_autofree char *words = g_strconcat (" samples", dated ? ", " : NULL, span, NULL);

  add_count (self, label, profile->total.count, words);
  add_notices (self, profile, label);
}

static void
add_facts (TachoFlame *self)
{
  const TachoProfile *profile = self->profile;
  g_autoptr (GDateTime) start =
      g_date_time_new_from_unix_local (profile->extent.first_ns / TACHO_NS_PER_SECOND);
  g_autofree char *length = tacho_format_duration (tacho_profile_get_recorded_ns (profile));

  if (start != NULL && profile->extent.first_ns > 0 && tacho_quality_has_clock (profile->merge))
    g_ptr_array_add (self->facts, g_date_time_format (start, "%F %T %Z"));
  if (tacho_profile_get_recorded_ns (profile) >= TACHO_NS_PER_MS)
    g_ptr_array_add (self->facts, g_strconcat (length, " recorded", NULL));
  add_count (self, "", profile->total.count, " samples");
  if (profile->truncated > 0)
    add_count (self, "", profile->truncated, " truncated");
  if (*profile->kind != '\0' && !g_str_equal (profile->kind, "samples"))
    g_ptr_array_add (self->facts, g_strdup (profile->kind));
  if (tacho_filter_is_selective (profile->filter))
    g_ptr_array_add (self->facts, g_strdup ("filtered"));
}

static guint32
find_copy (const Copies *copies, guint32 process, guint32 node)
{
  if (copies->first[node].process == 0 || copies->first[node].process == process)
    return copies->first[node].copy;
  return tacho_map_get (&copies->others, tacho_map_key (process, node));
}

/* Returns the copy of a node of @tree below the node @process. */
static guint32
copy_path (Builder *builder, const TachoTree *tree, guint32 node, guint32 process, Copies *copies)
{
  guint32 copy = 0;

  g_array_set_size (copies->pending, 0);
  for (; node != 0 && (copy = find_copy (copies, process, node)) == 0;
       node = tree->nodes[node].parent)
    g_array_append_val (copies->pending, node);
  if (node == 0)
    copy = process;
  for (guint i = copies->pending->len; i-- > 0;)
    {
      node = g_array_index (copies->pending, guint32, i);
      copy = add_node (builder, copy, tree->nodes[node].function, tree->nodes[node].marks);
      if (copies->first[node].process == 0)
        copies->first[node] = (Copy){ process, copy };
      else
        tacho_map_set (&copies->others, tacho_map_key (process, node), copy);
    }
  return copy;
}

/* Returns the node of each task's process. */
static guint32 *
add_processes (Builder *builder, const TachoProfile *profile)
{
  g_autoptr (GArray) tasks = tacho_rank_tasks (profile);
  guint32 *nodes = g_new0 (guint32, tacho_dict_count (profile->dict, TACHO_TABLE_TASKS));

  builder->first_keyed = builder->flame->functions->len - 1;
  for (guint i = 0; i < tasks->len; i++)
    {
      TachoId task = g_array_index (tasks, TachoId, i);
      TachoFlameFunction process = { tacho_task_get_process_name (profile->dict, task), "", "",
                                     TACHO_FLAME_PROCESS };
      guint32 function = find_function (builder, &process);

      /* These are the first nodes, so they are numbered like their functions. */
      nodes[task] = function - builder->first_keyed;
      if (nodes[task] == builder->nodes->len)
        add_node (builder, 0, function, 0);
    }
  return nodes;
}

TachoFlame *
tacho_flame_new (const TachoProfile *profile)
{
  g_autoptr (TachoTree) tree = tacho_tree_new (profile);
  g_autoptr (GArray) pending = g_array_new (FALSE, FALSE, sizeof (guint32));
  g_autofree Copy *first = g_new0 (Copy, tree->n_nodes);
  Copies copies = { .first = first, .pending = pending };
  g_autofree guint32 *processes = NULL;
  Builder builder = start_flame (profile, profile->n_rows);

  for (guint32 id = 1; id < tacho_frames_count_functions (profile->frames); id++)
    {
      const TachoFunction *from = tacho_frames_get_function (profile->frames, id);
      TachoFlameFunction function = { from->name, from->path, from->source, kind_of (from->marks) };

      g_array_append_val (builder.flame->functions, function);
    }
  processes = add_processes (&builder, profile);
  for (gsize i = 0; i < profile->n_rows; i++)
    {
      const TachoRow *from = &profile->rows[i];
      TachoFlameRow row = { .bin = from->bin, .task = from->task, .amount = from->amount };

      row.node = copy_path (&builder, tree, tree->row_nodes[i], processes[row.task], &copies);
      g_array_append_val (builder.flame->rows, row);
    }
  tacho_map_clear (&copies.others);
  builder.flame->title = tacho_profile_dup_title (profile);
  add_facts (builder.flame);
  add_notices (builder.flame, profile, "");
  return finish_flame (&builder);
}

TachoFlame *
tacho_flame_new_for_diff (const TachoDiff *diff)
{
  Builder builder = start_flame (diff->profiles[1], diff->n_nodes);
  TachoFlame *self = builder.flame;
  g_autofree char *before = tacho_profile_dup_title (diff->profiles[0]);
  g_autofree char *after = tacho_profile_dup_title (diff->profiles[1]);
  char *caution = tacho_diff_dup_caution (diff);

  g_array_set_size (self->functions, diff->n_functions + 1);
  for (const TachoDiffEntry *entry = diff->functions; entry < diff->functions + diff->n_functions;
       entry++)
    g_array_index (self->functions, TachoFlameFunction, entry->function + 1) =
        (TachoFlameFunction){ entry->name, entry->library, "", kind_of (entry->marks) };
  for (guint32 id = 1; id < diff->n_nodes; id++)
    add_node (&builder, diff->nodes[id].parent, diff->nodes[id].entry.function + 1,
              diff->nodes[id].entry.marks);
  for (guint32 side = 0; side < 2; side++)
    for (guint32 id = 0; id < diff->n_nodes; id++)
      {
        TachoFlameRow row = { side, 0, id, diff->nodes[id].entry.self.amount[side] };

        if (row.amount.count > 0)
          g_array_append_val (self->rows, row);
      }

  self->diff = diff;
  self->title = g_str_equal (before, after) ? g_strconcat (after, ": before → after", NULL)
                                            : g_strconcat (before, " → ", after, NULL);
  g_ptr_array_add (self->facts, tacho_diff_describe (diff));
  if (caution != NULL)
    g_ptr_array_add (self->notices, caution);
  add_side (self, diff->profiles[0], "before, ");
  add_side (self, diff->profiles[1], "after, ");
  return finish_flame (&builder);
}

void
tacho_flame_free (TachoFlame *self)
{
  g_array_unref (self->functions);
  g_array_unref (self->rows);
  g_ptr_array_unref (self->facts);
  g_ptr_array_unref (self->notices);
  g_free (self->nodes);
  g_free (self->title);
  g_free (self);
}
