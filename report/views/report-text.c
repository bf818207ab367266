/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/lines.h"
#include "report/output/grid.h"
#include "report/views/hot-path.h"
#include "report/views/report-lines.h"
#include "report/views/report.h"
#include "report/views/summary.h"
#include "report/views/waits.h"
#include "report/warnings.h"

#define LEAST_ROWS 3
#define MOST_ROWS 25 /* a tall window is no reason for a long read */
#define MOST_PATH_LINES 8
#define MOST_WAITS 8
#define LINES_BELOW_WAITS 10 /* for a short table and the hot path */
#define LEAST_RUNNING_SHARE 0.05
#define LEAST_CALLER_SHARE 0.02

guint32
tacho_report_get_marks (const TachoTree *tree, guint32 function)
{
  return tacho_frames_get_function (tree->profile->frames, function)->marks |
         (tree->costs[function].called ? 0 : TACHO_MARK_INLINED);
}

GArray *
tacho_report_rank_functions (const TachoTree *tree)
{
  GArray *ranked = tacho_tree_rank (tree);

  for (guint i = ranked->len; tree->profile->time != TACHO_TIME_CPU && i-- > 0;)
    {
      guint32 id = g_array_index (ranked, guint32, i);

      if (tree->costs[id].waited.count == 0 &&
          tacho_function_is_wait (tacho_frames_get_function (tree->profile->frames, id)))
        g_array_remove_index (ranked, i);
    }
  return ranked;
}

TachoGrid *
tacho_report_list_functions (const TachoTree *tree, const GArray *functions, int max_rows)
{
  TachoGrid *grid = tacho_grid_new ();
  gboolean has_waits = tree->profile->time != TACHO_TIME_CPU;

  tacho_grid_add_column (grid, "Self", TACHO_COLUMN_NUMBER);
  if (has_waits)
    tacho_grid_add_column (grid, "Waited", TACHO_COLUMN_NUMBER);
  tacho_grid_add_column (grid, "Total", TACHO_COLUMN_NUMBER);
  tacho_grid_add_column (grid, "Function", TACHO_COLUMN_FUNCTION);
  tacho_grid_add_column (grid, "Library", TACHO_COLUMN_TEXT);
  for (guint i = 0; i < MIN (functions->len, (guint) max_rows); i++)
    {
      guint32 id = g_array_index (functions, guint32, i);
      const TachoFunction *function = tacho_frames_get_function (tree->profile->frames, id);

      tacho_grid_add_share (grid, tacho_profile_share (tree->profile, tree->costs[id].self), TRUE);
      if (has_waits)
        tacho_grid_add_share (grid, tacho_profile_share (tree->profile, tree->costs[id].waited),
                              TRUE);
      tacho_grid_add_share (grid, tacho_profile_share (tree->profile, tree->costs[id].total),
                            FALSE);
      tacho_grid_add_function (grid, function->name, tacho_report_get_marks (tree, id));
      tacho_grid_add (grid, TACHO_DIM, "%s", function->library);
    }
  return grid;
}

static void
add_ids (TachoGrid *grid, TachoGrouping grouping, const TachoGroup *group)
{
  if (grouping == TACHO_BY_THREAD)
    tacho_grid_add (grid, TACHO_PLAIN, "%d/%d", group->pid, group->tid);
  else if (grouping != TACHO_BY_COMMAND)
    tacho_grid_add (grid, TACHO_PLAIN, "%d", group->pid);
  else if (group->n_processes > 1)
    tacho_grid_add (grid, TACHO_PLAIN, "%d +%u", group->busiest_pid, group->n_processes - 1);
  else
    tacho_grid_take (grid, group->n_processes == 1 ? g_strdup_printf ("%d", group->busiest_pid)
                                                   : g_strdup (""));
}

TachoGrid *
tacho_report_list_groups (const TachoTree *tree, TachoGrouping grouping, const GArray *groups,
                          int max_rows)
{
  const TachoProfile *profile = tree->profile;
  gboolean is_tree = grouping == TACHO_BY_TREE, has_total = is_tree || grouping == TACHO_BY_LIBRARY;
  gboolean has_ids = tacho_grouping_has_ids (grouping) || grouping == TACHO_BY_COMMAND;
  g_autofree char *heading =
      g_strdup (tacho_grouping_get_name (is_tree ? TACHO_BY_PROCESS : grouping));
  TachoGrid *grid = tacho_grid_new ();

  *heading = g_ascii_toupper (*heading);
  tacho_grid_add_column (grid, has_total ? "Self" : "Share", TACHO_COLUMN_NUMBER);
  if (has_total)
    tacho_grid_add_column (grid, "Total", TACHO_COLUMN_NUMBER);
  tacho_grid_add_column (grid, tacho_profile_get_heading (profile), TACHO_COLUMN_NUMBER);
  if (has_ids)
    tacho_grid_add_column (grid, grouping == TACHO_BY_THREAD ? "PID/TID" : "PID",
                           TACHO_COLUMN_NUMBER);
  tacho_grid_add_column (
      grid, heading, grouping == TACHO_BY_COMMAND ? TACHO_COLUMN_COMMAND : TACHO_COLUMN_FUNCTION);
  tacho_grid_add_column (grid, "Hottest function", TACHO_COLUMN_FUNCTION);
  for (guint i = 0; i < groups->len; i++)
    {
      const TachoGroup *group = &g_array_index (groups, TachoGroup, i);
      const TachoFunction *hottest = tacho_frames_get_function (profile->frames, group->hottest);

      if (!tacho_group_is_among (group, grouping, i, (guint) max_rows))
        continue;
      tacho_grid_add_share (grid, tacho_profile_share (profile, group->self), TRUE);
      if (has_total)
        tacho_grid_add_share (grid, tacho_profile_share (profile, group->total), FALSE);
      tacho_grid_take (
          grid, tacho_format_weight (profile, (is_tree ? group->total : group->self).weight));
      if (has_ids)
        add_ids (grid, grouping, group);
      tacho_grid_add (grid, TACHO_PLAIN, "%*s%s", 2 * (int) group->depth, "", group->name);
      tacho_grid_add_function (grid, hottest->name, hottest->marks);
    }
  return grid;
}

/* A function that only calls others is worth a row if its name tells where much time went. */
static gboolean
is_notable (const TachoTree *tree, guint32 id)
{
  static const char *const start_up[] = {
    "_start",
    "__libc_start_main",
    "__libc_start_main_impl",
    "__libc_start_call_main",
    "start_thread",
    "clone",
    "clone3",
    "__clone",
    "__clone3",
    NULL,
  };
  const TachoFunction *function = tacho_frames_get_function (tree->profile->frames, id);

  /* All waits pass through the same few functions of the kernel. */
  if (tree->profile->time != TACHO_TIME_CPU && (function->marks & TACHO_MARK_KERNEL))
    return tree->costs[id].self.count > 0 || tree->costs[id].waited.count > 0;
  return tree->costs[id].self.count > 0 || tree->costs[id].waited.count > 0 ||
         (tacho_profile_share (tree->profile, tree->costs[id].total) >= LEAST_CALLER_SHARE &&
          !(function->marks & TACHO_MARK_UNKNOWN) && !g_strv_contains (start_up, function->name));
}

static void
keep_notable (const TachoTree *tree, GArray *functions)
{
  guint kept = 0;

  for (guint i = 0; i < functions->len; i++)
    if (is_notable (tree, g_array_index (functions, guint32, i)))
      g_array_index (functions, guint32, kept++) = g_array_index (functions, guint32, i);
  g_array_set_size (functions, kept);
}

/* The lines that only call others come last, and the default screen leaves them out. */
static int
count_own_lines (const GArray *lines)
{
  int count = 0;

  for (guint i = 0; i < lines->len; i++)
    count += g_array_index (lines, TachoLine, i).self.count > 0 ||
             g_array_index (lines, TachoLine, i).waited.count > 0;
  return count;
}

static void
append_table (const TachoReport *report, const TachoLayout *layout, int rows, GString *out)
{
  const TachoTree *tree = report->tree;
  g_autoptr (GArray) items = NULL;
  g_autoptr (TachoGrid) grid = NULL;
  guint left_out;

  if (report->by_line)
    {
      items = tacho_lines_rank (tree);
      left_out = items->len;
      grid = tacho_report_list_lines (
          tree, items, report->limit != 0 ? rows : MIN (rows, count_own_lines (items)));
    }
  else if (report->grouping == TACHO_BY_FUNCTION)
    {
      items = tacho_report_rank_functions (tree);
      left_out = items->len;
      if (report->limit == 0)
        keep_notable (tree, items);
      grid = tacho_report_list_functions (tree, items, rows);
    }
  else
    {
      items = tacho_groups_collect (tree, report->grouping);
      left_out = items->len;
      grid = tacho_report_list_groups (tree, report->grouping, items, rows);
    }
  tacho_grid_append (grid, out, layout, rows);
  left_out -= tacho_grid_count_rows (grid);
  if (left_out > 0)
    tacho_append_line (out, layout, TACHO_DIM, "    ... and %u more; --limit 0 lists all",
                       left_out);
}

static void
append_screen (const TachoReport *report, const TachoLayout *layout, int room, GString *out)
{
  g_autoptr (GString) path = g_string_new (NULL);
  const int table_frame = 2; /* its headings, and the line on what is left out */

  if (report->grouping == TACHO_BY_FUNCTION && !report->by_line && report->tree->n_nodes > 1)
    {
      g_string_append_c (path, '\n');
      tacho_append_line (path, layout, TACHO_BOLD, "Hot path");
      tacho_hot_path_append (path, layout, report->tree,
                             report->limit != 0
                                 ? MOST_PATH_LINES
                                 : CLAMP ((room - table_frame - 2) / 3, 1, MOST_PATH_LINES));
    }
  room -= tacho_count_lines (path->str) + table_frame;
  append_table (report, layout,
                report->limit != 0 ? report->limit : CLAMP (room, LEAST_ROWS, MOST_ROWS), out);
  g_string_append (out, path->str);
}

static gboolean
is_shown (const TachoReport *report, guint32 id)
{
  const TachoNode *node = &report->paths->nodes[id];
  const TachoTree *paths = report->paths;
  double share = tacho_profile_share (paths->profile, node->total);

  /* The root of a tree of callers or callees is only a part of the profile. */
  return id != 0 &&
         share >= report->min_share * tacho_profile_share (paths->profile, paths->nodes[0].total);
}

guint32
tacho_report_next_node (const TachoReport *report, guint32 node, guint *depth)
{
  gboolean descend = TRUE;

  while ((node = tacho_tree_step (report->paths, node, descend, depth)) != 0 &&
         !is_shown (report, node))
    descend = FALSE;
  return node;
}

/* Only a fork indents, so that a deep stack stays on the screen: a line under another with no
 * branch before it is its only notable child. */
static void
extend_margin (const TachoReport *report, guint32 id, GString *margin, GString *line)
{
  const TachoNode *nodes = report->paths->nodes;
  gboolean more = is_shown (report, nodes[id].next_sibling);

  g_string_assign (line, margin->str);
  if (more || nodes[nodes[id].parent].first_child != id)
    {
      g_string_append (line, more ? "|- " : "`- ");
      g_string_append (margin, more ? "|  " : "   ");
    }
}

static void
write_paths (const TachoReport *report, const TachoLayout *layout, TachoOutput *out)
{
  const TachoProfile *profile = report->tree->profile;
  gboolean callers = report->shows_callers;
  g_autoptr (GArray) margin_ends = g_array_new (FALSE, TRUE, sizeof (gsize));
  g_autoptr (GString) margin = g_string_new (NULL);
  g_autoptr (GString) branch = g_string_new (NULL);
  GString *text = tacho_output_get_buffer (out);
  int rows = report->limit != 0 ? report->limit : TACHO_UNLIMITED;
  guint depth = 0;

  tacho_append_line (text, layout, TACHO_BOLD,
                     callers ? "  Total  Function, then its callers"
                             : "  Total     Self  Function, then its callees");
  for (guint32 id = tacho_report_next_node (report, 0, &depth);
       id != 0 && rows-- > 0 && tacho_output_drain (out);
       id = tacho_report_next_node (report, id, &depth))
    {
      const TachoNode *node = &report->paths->nodes[id];
      g_autofree char *name = NULL;

      g_array_set_size (margin_ends, depth + 1);
      g_string_truncate (margin, g_array_index (margin_ends, gsize, depth - 1));
      extend_margin (report, id, margin, branch);
      g_array_index (margin_ends, gsize, depth) = margin->len;

      tacho_append_share (text, layout, tacho_profile_share (profile, node->total), FALSE);
      g_string_append (text, "  ");
      if (!callers && node->self.count > 0)
        tacho_append_share (text, layout, tacho_profile_share (profile, node->self), TRUE);
      g_string_append (text, callers ? "" : node->self.count > 0 ? "  " : "         ");
      if (branch->len > 0)
        tacho_append_cell (text, layout, TACHO_DIM, branch->str, 0);
      name = tacho_fit_function (tacho_frames_get_function (profile->frames, node->function)->name,
                                 node->marks,
                                 MAX (24, layout->width - (callers ? 9 : 18) - (int) branch->len));
      g_string_append_printf (text, "%s\n", name);
    }
}

/* In a pipeline all but one process wait, and that one is the answer. */
static void
append_running (const TachoTree *tree, const TachoLayout *layout, GString *out)
{
  guint32 hottest = 0;
  g_autofree char *name = NULL;
  g_autofree char *time = NULL;

  for (guint32 id = 1; id < tree->n_costs; id++)
    if (tree->costs[id].self.weight > tree->costs[hottest].self.weight &&
        !tacho_function_is_wait (tacho_frames_get_function (tree->profile->frames, id)))
      hottest = id;
  if (tacho_profile_share (tree->profile, tree->profile->states[TACHO_STATE_RUNNING]) <
      LEAST_RUNNING_SHARE)
    return;
  name = tacho_fit_function (tacho_frames_get_function (tree->profile->frames, hottest)->name, 0,
                             MAX (24, layout->width / 3));
  time = tacho_format_weight (tree->profile, tree->profile->states[TACHO_STATE_RUNNING].weight);
  g_string_append_c (out, '\n');
  tacho_append_line (out, layout, TACHO_PLAIN, "Running: %s, most of all in %s; see --time cpu",
                     time, name);
}

/* Returns the number of lines, of about @room that the whole screen has. */
static int
append_waits (const TachoReport *report, const TachoLayout *layout, int room, GString *out)
{
  const TachoProfile *profile = report->tree->profile;
  g_autoptr (GString) below = g_string_new (NULL);
  const gsize start = out->len;

  if (report->waits != NULL)
    append_running (report->tree, layout, below);
  tacho_waits_append_idle (below, layout, profile, report->waits);
  if (report->waits != NULL)
    {
      tacho_waits_append_states (out, layout, profile);
      room -=
          tacho_count_lines (out->str + start) + tacho_count_lines (below->str) + LINES_BELOW_WAITS;
      tacho_waits_append_largest (out, layout, profile, report->waits,
                                  report->limit != 0 ? report->limit : MOST_WAITS,
                                  report->limit != 0 ? TACHO_UNLIMITED : room);
    }
  g_string_append (out, below->str);
  return tacho_count_lines (out->str + start);
}

void
tacho_write_report_text (const TachoReport *report, const TachoLayout *layout, TachoOutput *out)
{
  const TachoProfile *profile = report->tree->profile;
  g_autoptr (GPtrArray) warnings = tacho_warnings_collect (profile);
  g_autoptr (GString) footer = g_string_new (warnings->len > 0 ? "\n" : "");
  GString *text = tacho_output_get_buffer (out);
  gboolean one_screen = report->limit == 0 && report->paths == NULL;
  const int other_lines = 6; /* the heading, a blank line, the command and the next prompt */

  tacho_summary_append_notes (footer, layout, "Warning: ", warnings,
                              one_screen ? layout->height / 3 - 1 : TACHO_UNLIMITED);
  tacho_summary_append_heading (text, layout, profile);
  if (report->shows_wakers)
    tacho_waits_append_wakers (text, layout, profile, report->waits,
                               report->limit != 0 ? report->limit : MOST_WAITS);
  else if (profile->n_rows > 0)
    {
      int room = layout->height - other_lines - tacho_count_lines (footer->str);

      room -= append_waits (report, layout, room, text);
      g_string_append_c (text, '\n');
      if (report->paths != NULL)
        write_paths (report, layout, out);
      else
        append_screen (report, layout, room, text);
    }
  g_string_append (text, footer->str);
}
