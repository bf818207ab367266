/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/views/hot-path.h"
#include "report/views/report-lines.h"
#include "report/views/report.h"
#include "report/views/summary.h"
#include "report/views/waits.h"

static void
add_function (TachoJson *json, const TachoProfile *profile, guint32 id, guint32 marks)
{
  const TachoFunction *function = tacho_frames_get_function (profile->frames, id);

  tacho_summary_add_function (json, function->name, function->library, marks);
  tacho_json_name (json, "file", function->path);
  tacho_json_name (json, "source", function->source);
}

static void
add_node (TachoJson *json, const TachoReport *report, const TachoNode *node, guint depth)
{
  const TachoProfile *profile = report->tree->profile;

  tacho_json_open (json, NULL, '{');
  tacho_json_uint (json, "depth", depth);
  add_function (json, profile, node->function, node->marks);
  if (!report->shows_callers)
    tacho_summary_add_amount (json, "self", profile, node->self);
  tacho_summary_add_amount (json, "total", profile, node->total);
  tacho_json_close (json, '}');
}

static void
add_functions (TachoJson *json, const TachoReport *report, guint rows, TachoOutput *out)
{
  const TachoTree *tree = report->tree;
  g_autoptr (GArray) ranked = tacho_tree_rank (tree);
  g_autoptr (GArray) path = tacho_hot_path_find (tree);

  tacho_json_open (json, "functions", '[');
  for (guint i = 0; i < MIN (ranked->len, rows) && tacho_output_drain (out); i++)
    {
      guint32 id = g_array_index (ranked, guint32, i);

      tacho_json_open (json, NULL, '{');
      add_function (json, tree->profile, id, tacho_report_get_marks (tree, id));
      tacho_summary_add_costs (json, tree->profile, tree->costs[id].self, tree->costs[id].total);
      if (tree->profile->time != TACHO_TIME_CPU)
        tacho_summary_add_amount (json, "waited", tree->profile, tree->costs[id].waited);
      tacho_json_close (json, '}');
    }
  tacho_json_close (json, ']');
  tacho_json_open (json, "hot_path", '[');
  for (guint i = 0; i < path->len; i++)
    add_node (json, report, &tree->nodes[g_array_index (path, guint32, i)], i);
  tacho_json_close (json, ']');
}

static void
add_pid (TachoJson *json, const char *key, gint32 pid)
{
  if (pid != 0)
    tacho_json_int (json, key, pid);
  else
    tacho_json_string (json, key, NULL);
}

static void
add_ids (TachoJson *json, TachoGrouping grouping, const TachoGroup *group)
{
  if (tacho_grouping_has_ids (grouping))
    tacho_json_int (json, "pid", group->pid);
  if (grouping == TACHO_BY_THREAD)
    tacho_json_int (json, "tid", group->tid);
  else if (grouping == TACHO_BY_COMMAND)
    {
      add_pid (json, "pid", group->busiest_pid);
      tacho_json_uint (json, "processes", group->n_processes);
    }
  else if (grouping == TACHO_BY_TREE)
    {
      add_pid (json, "parent_pid", group->parent_pid);
      tacho_json_uint (json, "depth", group->depth);
    }
}

static void
add_groups (TachoJson *json, const TachoReport *report, guint rows)
{
  const TachoProfile *profile = report->tree->profile;
  g_autoptr (GArray) groups = tacho_groups_collect (report->tree, report->grouping);

  tacho_json_string (json, "by", tacho_grouping_get_name (report->grouping));
  tacho_json_open (json, "groups", '[');
  for (guint i = 0; i < groups->len; i++)
    {
      const TachoGroup *group = &g_array_index (groups, TachoGroup, i);

      if (!tacho_group_is_among (group, report->grouping, i, rows))
        continue;
      tacho_json_open (json, NULL, '{');
      tacho_json_string (json, "name", group->name);
      add_ids (json, report->grouping, group);
      tacho_summary_add_costs (json, profile, group->self, group->total);
      tacho_json_name (json, "hottest",
                       tacho_frames_get_function (profile->frames, group->hottest)->name);
      tacho_json_close (json, '}');
    }
  tacho_json_close (json, ']');
}

/* A list with depths, since few readers take nesting as deep as a stack. */
static void
add_paths (TachoJson *json, const TachoReport *report, guint rows, TachoOutput *out)
{
  guint32 id = 0;
  guint depth = 0;

  tacho_json_open (json,
                   report->paths == report->tree ? "tree"
                   : report->shows_callers       ? "callers"
                                                 : "callees",
                   '[');
  while (rows-- > 0 && tacho_output_drain (out) &&
         (id = tacho_report_next_node (report, id, &depth)) != 0)
    add_node (json, report, &report->paths->nodes[id], depth - 1);
  tacho_json_close (json, ']');
}

void
tacho_write_report_json (const TachoReport *report, TachoOutput *out)
{
  TachoJson json = { .out = tacho_output_get_buffer (out) };
  guint rows = report->limit != 0 ? (guint) report->limit : TACHO_UNLIMITED;

  tacho_json_open (&json, NULL, '{');
  tacho_summary_add_json_with_warnings (&json, report->tree->profile);
  if (report->waits != NULL && !report->shows_wakers)
    tacho_waits_add_json (&json, report->tree->profile, report->waits, rows);
  if (report->shows_wakers)
    tacho_waits_add_wakers_json (&json, report->tree->profile, report->waits, rows);
  else if (report->paths != NULL)
    add_paths (&json, report, rows, out);
  else if (report->by_line)
    tacho_report_add_lines (&json, report->tree, rows, out);
  else if (report->grouping == TACHO_BY_FUNCTION)
    add_functions (&json, report, rows, out);
  else
    add_groups (&json, report, rows);
  tacho_json_finish (&json);
}
