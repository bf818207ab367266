/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/formats/flame.h"

#include "base/clock.h"
#include "base/units.h"
#include "report/output/string-table.h"
#include "report/quality.h"
#include "report/threads.h"
#include "report/warnings.h"

#define ROWS_AHEAD 16

static TachoFlameKind
kind_of (guint32 marks)
{
  if (marks & TACHO_MARK_TRUNCATED)
    return TACHO_FLAME_TRUNCATED;
  if (marks & TACHO_MARK_KERNEL)
    return TACHO_FLAME_KERNEL;
  if (marks & TACHO_MARK_JIT)
    return TACHO_FLAME_JIT;
  if (marks & TACHO_MARK_UNKNOWN)
    return TACHO_FLAME_UNKNOWN;
  if (tacho_marks_get_language (marks) != NULL)
    return TACHO_FLAME_LANGUAGE + tacho_marks_get_code (marks) - TACHO_CODE_PYTHON;
  return TACHO_FLAME_INLINED;
}

static TachoFlame *
start_flame (const TachoProfile *profile)
{
  const TachoFlameFunction all = { "all", "", "", TACHO_FLAME_PROCESS };
  TachoFlame *self = g_new0 (TachoFlame, 1);

  self->profile = profile;
  self->functions = g_array_new (FALSE, FALSE, sizeof (TachoFlameFunction));
  self->rows = g_array_new (FALSE, FALSE, sizeof (TachoFlameRow));
  self->facts = g_ptr_array_new_with_free_func (g_free);
  self->notices = g_ptr_array_new_with_free_func (g_free);
  g_array_append_val (self->functions, all);
  return self;
}

static void
mark_called (TachoFlame *self, const TachoFlameNode *nodes, guint32 n_nodes)
{
  for (const TachoFlameNode *node = nodes; node < nodes + n_nodes; node++)
    {
      TachoFlameKind *kind =
          &g_array_index (self->functions, TachoFlameFunction, node->function).kind;

      if (*kind == TACHO_FLAME_INLINED && !node->inlined)
        *kind = TACHO_FLAME_NATIVE;
    }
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
  if (profile->time != TACHO_TIME_CPU)
    g_ptr_array_add (self->facts, g_strdup (tacho_profile_name_time (profile)));
  else if (*profile->kind != '\0' && !g_str_equal (profile->kind, "samples"))
    g_ptr_array_add (self->facts, g_strdup (profile->kind));
  if (tacho_filter_is_selective (profile->filter))
    g_ptr_array_add (self->facts, g_strdup ("filtered"));
}

/* Adds a function for each name of a process, and returns that of each task. */
static guint32 *
add_processes (TachoFlame *self)
{
  const TachoDict *dict = self->profile->dict;
  g_autoptr (GArray) tasks = tacho_rank_tasks (self->profile);
  g_autoptr (TachoStringTable) names = tacho_string_table_new ();
  guint32 *functions = g_new0 (guint32, tacho_dict_count (dict, TACHO_TABLE_TASKS));

  for (guint i = 0; i < tasks->len; i++)
    {
      TachoId task = g_array_index (tasks, TachoId, i);
      TachoFlameFunction process = { tacho_task_get_process_name (dict, task), "", "",
                                     TACHO_FLAME_PROCESS };

      functions[task] = tacho_string_table_add (names, process.name);
      if (functions[task] == self->functions->len)
        g_array_append_val (self->functions, process);
    }
  self->n_processes = self->functions->len - 1;
  return functions;
}

guint32
tacho_flame_label_function (const TachoFrames *frames, guint32 frame, gpointer flame)
{
  return ((TachoFlame *) flame)->n_processes + tacho_frames_get (frames, frame)->function;
}

static guint32
label_frame (const TachoFrames *frames, guint32 frame, gpointer flame)
{
  return ((TachoFlame *) flame)->n_processes + frame;
}

void
tacho_flame_meet_tree (TachoFlame *self, const TachoFlameNode *nodes, guint32 n_nodes)
{
  const TachoFrames *frames = self->profile->frames;

  for (guint32 id = self->functions->len - self->n_processes;
       id < tacho_frames_count_functions (frames); id++)
    {
      const TachoFunction *from = tacho_frames_get_function (frames, id);
      TachoFlameFunction function = { from->name, from->path, from->source, kind_of (from->marks) };

      g_array_append_val (self->functions, function);
    }
  mark_called (self, nodes, n_nodes);
}

/* The tree takes the rows of one group after another. */
static guint32
find_group (const guint32 *processes, const TachoRow *row)
{
  return 2 * processes[row->task] + tacho_end_is_truncated (row->end);
}

/* Copies the rows, and returns their indices by group. Until the tree is made, a row's node is its
 * group. @ends gets where each group ends. */
static guint32 *
copy_rows (TachoFlame *self, const TachoId *stacks, const guint32 *processes, guint32 *ends)
{
  const TachoProfile *profile = self->profile;
  guint32 *order = g_new (guint32, profile->n_rows);
  TachoFlameRow *rows = (void *) g_array_set_size (self->rows, profile->n_rows)->data;

  for (gsize i = 0; i < profile->n_rows; i++)
    {
      const TachoRow *row = &profile->rows[i];

      rows[i] = (TachoFlameRow){ row->bin, row->task, find_group (processes, row),
                                 stacks != NULL ? stacks[i] : row->stack, row->amount };
      ends[rows[i].node]++;
    }
  for (guint32 group = 0, start = 0; group < 2 * (self->n_processes + 1); group++)
    {
      start += ends[group];
      ends[group] = start - ends[group];
    }
  for (guint32 i = 0; i < profile->n_rows; i++)
    order[ends[rows[i].node]++] = i;
  return order;
}

static void
add_rows (TachoFlame *self, const TachoId *stacks, TachoFrameLabel *label)
{
  g_autofree guint32 *processes = add_processes (self);
  const guint32 n_groups = 2 * (self->n_processes + 1);
  g_autofree guint32 *ends = g_new0 (guint32, n_groups);
  g_autofree guint32 *order = copy_rows (self, stacks, processes, ends);
  g_autofree guint32 *places = NULL;
  TachoFlameRow *rows = (void *) self->rows->data;
  TachoFlameTree *tree =
      tacho_flame_tree_new (self->profile->dict, self->profile->frames, label, self);

  for (guint32 group = 0, i = 0; group < n_groups; group++)
    {
      if (i < ends[group])
        tacho_flame_tree_enter (tree, group / 2, group % 2 == 1);
      for (; i < ends[group]; i++)
        {
          if (i + ROWS_AHEAD < ends[group])
            tacho_flame_tree_prefetch (tree, rows[order[i + ROWS_AHEAD]].stack);
          rows[order[i]].node = tacho_flame_tree_add (tree, rows[order[i]].stack);
        }
    }
  self->nodes = tacho_flame_tree_finish (tree, &self->n_nodes, &places);
  for (guint i = 0; i < self->rows->len; i++)
    rows[i].node = places[rows[i].node];
}

static TachoFlame *
make_flame (const TachoProfile *profile, const TachoId *stacks, gboolean by_line)
{
  TachoFlame *self = start_flame (profile);

  self->title = tacho_profile_dup_title (profile);
  add_facts (self);
  add_notices (self, profile, "");
  add_rows (self, stacks, by_line ? label_frame : tacho_flame_label_function);
  for (TachoFlameNode *node = self->nodes; by_line && node < self->nodes + self->n_nodes; node++)
    if (node->function > self->n_processes)
      node->function =
          tacho_flame_label_function (profile->frames, node->function - self->n_processes, self);
  tacho_flame_meet_tree (self, self->nodes, self->n_nodes);
  return self;
}

TachoFlame *
tacho_flame_new (const TachoProfile *profile)
{
  return make_flame (profile, NULL, FALSE);
}

TachoFlame *
tacho_flame_new_recorded (const TachoProfile *profile, gboolean by_line)
{
  return make_flame (profile, profile->recorded_stacks, by_line);
}

static void
add_diff_nodes (TachoFlame *self, const TachoDiff *diff)
{
  guint32 parent = 0;

  self->origins = g_new0 (guint32, diff->n_nodes);
  self->nodes = g_new0 (TachoFlameNode, diff->n_nodes);
  self->n_nodes = 1;
  for (guint32 id = diff->nodes[0].first_child; id != 0;)
    {
      const TachoDiffEntry *entry = &diff->nodes[id].entry;

      self->nodes[self->n_nodes] = (TachoFlameNode){
        .parent = parent,
        .function = entry->function + 1,
        .inlined = (entry->marks & TACHO_MARK_INLINED) != 0,
        .truncated = (entry->marks & TACHO_MARK_TRUNCATED) || self->nodes[parent].truncated,
      };
      parent = self->n_nodes++;
      self->origins[parent] = id;
      for (id = diff->nodes[id].first_child; id == 0 && parent != 0;
           parent = self->nodes[parent].parent)
        id = diff->nodes[self->origins[parent]].next_sibling;
    }
  mark_called (self, self->nodes, self->n_nodes);
}

TachoFlame *
tacho_flame_new_for_diff (const TachoDiff *diff)
{
  TachoFlame *self = start_flame (diff->profiles[1]);
  g_autofree char *before = tacho_profile_dup_title (diff->profiles[0]);
  g_autofree char *after = tacho_profile_dup_title (diff->profiles[1]);
  char *caution = tacho_diff_dup_caution (diff);

  g_array_set_size (self->functions, diff->n_functions + 1);
  for (const TachoDiffEntry *entry = diff->functions; entry < diff->functions + diff->n_functions;
       entry++)
    g_array_index (self->functions, TachoFlameFunction, entry->function + 1) =
        (TachoFlameFunction){ entry->name, entry->library, "", kind_of (entry->marks) };
  add_diff_nodes (self, diff);
  for (guint32 side = 0; side < 2; side++)
    for (guint32 id = 0; id < diff->n_nodes; id++)
      {
        TachoFlameRow row = { side, 0, id, 0,
                              diff->nodes[self->origins[id]].entry.self.amount[side] };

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
  return self;
}

void
tacho_flame_free (TachoFlame *self)
{
  g_array_unref (self->functions);
  g_array_unref (self->rows);
  g_ptr_array_unref (self->facts);
  g_ptr_array_unref (self->notices);
  g_free (self->nodes);
  g_free (self->origins);
  g_free (self->title);
  g_free (self);
}
