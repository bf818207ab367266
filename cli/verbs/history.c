/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `tacho history`: CPU use over time, to find the spike. */
#include "base/clock.h"
#include "base/error.h"
#include "base/timestamp.h"
#include "base/units.h"
#include "cli/input/input.h"
#include "cli/verbs.h"
#include "report/output/grid.h"
#include "report/views/history-series.h"
#include "report/views/summary.h"

#include <unistd.h>

#define DEFAULT_SINCE "-24h"
#define DEFAULT_ROWS 24
#define BAR_WIDTH 12

typedef struct
{
  TachoProfile *profile;
  TachoTimeline *timeline;
  TachoGrouping grouping;
  const char *report_command; /* NULL for files */
} View;

static double
get_average (const View *view, const TachoInterval *interval, guint64 weight)
{
  return tacho_timeline_get_load (view->timeline, (double) weight, interval->recorded_ns);
}

/* How many CPUs were busy while recording was on, on average; or with waits, how many threads. */
static double
get_load (const View *view, const TachoInterval *interval)
{
  return get_average (view, interval, interval->amount.weight);
}

static double
get_share (const TachoInterval *interval, TachoLeader leader)
{
  return (double) leader.weight / (double) MAX (interval->amount.weight, 1);
}

/* By CPU time and not by load, so that a short interval wins only if it would win when whole. */
static const TachoInterval *
find_peak (const View *view)
{
  const TachoInterval *peak = NULL;

  for (guint i = 0; i < view->timeline->n_intervals; i++)
    {
      const TachoInterval *interval = &view->timeline->intervals[i];

      if (interval->amount.weight > (peak != NULL ? peak->amount.weight : 0))
        peak = interval;
    }
  return peak;
}

static char *
draw_bar (double fraction)
{
  static const char *const eighths[] = { "", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█" };
  GString *bar = g_string_new (NULL);
  gboolean has_blocks = g_get_charset (NULL);

  for (int left = (int) (fraction * BAR_WIDTH * 8 + 0.99); left > 0; left -= 8)
    g_string_append (bar, has_blocks ? eighths[MIN (left, 8)] : "#");
  return g_string_free (bar, FALSE);
}

static gboolean
has_gap_inside (const View *view, const TachoInterval *interval)
{
  TachoSpan extent = view->profile->extent;

  return interval->recorded_ns < MIN (interval->span.last_ns, extent.last_ns) -
                                     MAX (interval->span.first_ns, extent.first_ns);
}

static void
add_row (TachoGrid *grid, const View *view, const TachoInterval *interval,
         const TachoInterval *peak)
{
  g_autofree char *start = tacho_format_timestamp (interval->span.first_ns);
  g_autofree char *bar =
      draw_bar (peak != NULL ? MIN (get_load (view, interval) / get_load (view, peak), 1) : 0);
  gboolean is_idle = interval->group.name == NULL;

  tacho_grid_add (grid, interval == peak ? TACHO_BOLD : TACHO_PLAIN, "%s%s",
                  interval->has_new_build ? "* " : "", start);
  if (interval->recorded_ns > 0)
    {
      tacho_grid_add (grid, TACHO_PLAIN, "%s%.2f", has_gap_inside (view, interval) ? "~" : "",
                      get_load (view, interval));
      tacho_grid_add (grid, interval == peak ? TACHO_RED : TACHO_CYAN, "%s", bar);
    }
  else
    {
      tacho_grid_add (grid, TACHO_YELLOW, "%s", "gap");
      tacho_grid_add (grid, TACHO_YELLOW, "%s", "not recorded");
    }
  if (is_idle)
    tacho_grid_add (grid, TACHO_PLAIN, "%s", "");
  else
    tacho_grid_add_share (grid, get_share (interval, interval->group), FALSE);
  tacho_grid_add (grid, TACHO_PLAIN, "%s", is_idle ? "" : interval->group.name);
  tacho_grid_add (grid, TACHO_DIM, "%s", is_idle ? "" : interval->process.name);
}

static void
append_text (GString *out, const TachoLayout *layout, const View *view)
{
  g_autofree char *every = tacho_format_duration (view->timeline->interval_ns);
  g_autofree char *top = g_strconcat ("Top ", tacho_grouping_get_name (view->grouping), NULL);
  g_autofree char *title = tacho_profile_dup_title (view->profile);
  g_autofree char *when = tacho_format_span (view->profile->extent);
  g_autoptr (TachoGrid) grid = tacho_grid_new ();
  const TachoInterval *intervals = view->timeline->intervals;
  const TachoInterval *peak = find_peak (view);
  const TachoTime time = view->profile->time;
  gboolean any_partial = FALSE;

  if (view->timeline->n_intervals == 0)
    {
      g_string_append (out, tacho_filter_get_spec (view->profile->filter)->range.first_ns >
                                    tacho_wall_ns ()
                                ? "That time has not come yet.\n"
                                : "Nothing was recorded in that time.\n");
      return;
    }
  tacho_append_line (out, layout, TACHO_BOLD, "%s of %s",
                     time == TACHO_TIME_CPU    ? "CPU use"
                     : time == TACHO_TIME_WAIT ? "Waiting"
                                               : "Thread time",
                     title);
  tacho_append_line (out, layout, TACHO_PLAIN, "%s, in intervals of %s", when, every);
  g_string_append_c (out, '\n');
  tacho_grid_add_column (grid, "From", TACHO_COLUMN_NUMBER);
  tacho_grid_add_column (grid, time == TACHO_TIME_CPU ? "CPUs" : "Threads", TACHO_COLUMN_NUMBER);
  tacho_grid_add_column (grid, "", TACHO_COLUMN_TEXT);
  tacho_grid_add_column (grid, "Share", TACHO_COLUMN_NUMBER);
  tacho_grid_add_column (grid, top, TACHO_COLUMN_TEXT);
  tacho_grid_add_column (grid, "Mostly", TACHO_COLUMN_TEXT);

  /* A long gap takes one row. */
  for (guint i = 0; i < view->timeline->n_intervals; i++)
    if (i == 0 || intervals[i].recorded_ns > 0 || intervals[i - 1].recorded_ns > 0)
      {
        add_row (grid, view, &intervals[i], peak);
        any_partial |= intervals[i].recorded_ns > 0 && has_gap_inside (view, &intervals[i]);
      }
  tacho_grid_append (grid, out, layout, TACHO_UNLIMITED);
  if (any_partial)
    tacho_append_line (out, layout, TACHO_DIM, "~ part of the interval is a gap");
  tacho_history_append_series (out, layout, view->timeline,
                               tacho_grouping_get_name (view->grouping));
  tacho_history_append_builds (out, layout, view->timeline);
  if (peak != NULL && view->report_command != NULL)
    {
      TachoSpan asked = tacho_filter_get_spec (view->profile->filter)->range;
      g_autofree char *since = tacho_format_timestamp (MAX (peak->span.first_ns, asked.first_ns));
      g_autofree char *until = tacho_format_timestamp (MIN (peak->span.last_ns, asked.last_ns));

      g_string_append_printf (out, "\nThe peak: %s --since '%s' --until '%s'\n",
                              view->report_command, since, until);
    }
}

static void
add_leader (TachoJson *json, const char *key, const TachoInterval *interval, TachoLeader leader)
{
  if (leader.name == NULL)
    {
      tacho_json_string (json, key, NULL);
      return;
    }
  tacho_json_open (json, key, '{');
  tacho_json_string (json, "name", leader.name);
  tacho_json_double (json, "share", get_share (interval, leader));
  tacho_json_close (json, '}');
}

static void
append_json (GString *out, const View *view)
{
  TachoJson json = { .out = out };

  tacho_json_open (&json, NULL, '{');
  tacho_summary_add_json_with_warnings (&json, view->profile);
  tacho_json_string (&json, "by", tacho_grouping_get_name (view->grouping));
  tacho_json_int (&json, "interval_ns", view->timeline->interval_ns);
  tacho_json_open (&json, "intervals", '[');
  for (guint i = 0; i < view->timeline->n_intervals; i++)
    {
      const TachoInterval *interval = &view->timeline->intervals[i];

      tacho_json_open (&json, NULL, '{');
      tacho_json_int (&json, "start_ns", interval->span.first_ns);
      tacho_json_int (&json, "recorded_ns", interval->recorded_ns);
      tacho_json_uint (&json, "samples", interval->amount.count);
      if (interval->recorded_ns > 0)
        tacho_json_double (&json, "cpus", get_average (view, interval, interval->running_ns));
      else
        tacho_json_string (&json, "cpus", NULL);
      if (view->profile->time != TACHO_TIME_CPU && interval->recorded_ns > 0)
        tacho_json_double (&json, "threads", get_load (view, interval));
      add_leader (&json, "top", interval, interval->group);
      add_leader (&json, "top_process", interval, interval->process);
      tacho_json_close (&json, '}');
    }
  tacho_json_close (&json, ']');
  tacho_history_add_series_json (&json, view->timeline);
  tacho_json_finish (&json);
}

static gboolean
parse_options (const char *by, const char *interval, TachoGrouping *grouping, gint64 *interval_ns,
               GError **error)
{
  if (by != NULL && (!tacho_grouping_parse (by, grouping, NULL) || *grouping == TACHO_BY_FUNCTION ||
                     *grouping == TACHO_BY_LIBRARY || tacho_grouping_has_ids (*grouping) ||
                     *grouping == TACHO_BY_STATE))
    return tacho_fail (
        error, TACHO_ERROR_USAGE,
        "--by takes unit, container, pod, cgroup, user, comm, command or host, not '%s'", by);
  if (interval == NULL)
    return TRUE;
  if (!tacho_parse_duration (interval, interval_ns, error))
    return FALSE;
  if (*interval_ns % TACHO_NS_PER_SECOND != 0 || *interval_ns == 0 || *interval_ns > G_MAXINT64 / 4)
    return tacho_fail (error, TACHO_ERROR_USAGE,
                       "--interval takes whole seconds, such as 1s or 10min");
  return TRUE;
}

static TachoProfile *
aggregate (TachoInput *input, GError **error)
{
  const TachoFilterSpec *spec = tacho_filter_get_spec (tacho_input_get_filter (input));
  const GPtrArray *readers = tacho_merge_get_readers (tacho_input_get_merge (input));

  for (guint i = 0; i < readers->len; i++)
    tacho_reader_require_kinds (g_ptr_array_index (readers, i));
  tacho_merge_choose_stacks (tacho_input_get_merge (input),
                             tacho_filter_spec_need_stacks (spec, TACHO_STACKS_NONE));
  return tacho_input_aggregate (input, 0, error);
}

static gboolean
show (TachoInput *input, View view, gint64 interval_ns, gboolean json, GError **error)
{
  g_autoptr (TachoOutput) out = tacho_output_new (STDOUT_FILENO);
  g_autoptr (TachoProfile) profile = aggregate (input, error);
  g_autoptr (TachoTimeline) timeline = NULL;
  TachoLayout layout = tacho_layout_for_fd (STDOUT_FILENO);

  if (profile == NULL)
    return FALSE;
  if (profile->total.count > 0 && !profile->is_time)
    return tacho_fail (error, TACHO_ERROR_USAGE, "these samples count %s, not CPU time",
                       profile->kind);
  if (interval_ns == 0)
    interval_ns = tacho_timeline_choose_interval (profile, DEFAULT_ROWS);
  timeline = tacho_timeline_new (profile, interval_ns, view.grouping, error);
  if (timeline == NULL)
    return FALSE;
  view.profile = profile;
  view.timeline = timeline;
  if (!layout.has_width)
    layout.width = TACHO_UNLIMITED;
  if (json)
    append_json (tacho_output_get_buffer (out), &view);
  else
    append_text (tacho_output_get_buffer (out), &layout, &view);
  if (!tacho_output_finish (out, error))
    return FALSE;
  if (!json)
    tacho_input_warn (profile);
  return TRUE;
}

int
tacho_verb_history (const TachoGlobals *globals, int argc, char **argv)
{
  g_autofree char *interval = NULL;
  g_autofree char *by = NULL;
  g_autofree char *command = NULL;
  gboolean json = FALSE;
  const GOptionEntry entries[] = {
    { "interval", 0, 0, G_OPTION_ARG_STRING, &interval, "The time that a row covers", "DURATION" },
    { "by", 0, 0, G_OPTION_ARG_STRING, &by,
      "unit (default), container, pod, cgroup, user, comm, command or host", "WHAT" },
    { "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON", NULL },
    G_OPTION_ENTRY_NULL,
  };
  g_autoptr (GOptionContext) context = tacho_cli_context_new (
      "[CAPTURE...]",
      "Shows CPU use over time, of all and of each unit, and marks new builds. It reads\n"
      "the daemon's history, by default that of the last 24 hours.",
      "  tacho history\n"
      "  tacho history --since 03:00 --until 04:00 --interval 1min\n"
      "  tacho history --since yesterday --unit postgresql\n",
      entries);
  g_autoptr (TachoInput) input = tacho_input_new (globals, context);
  g_autoptr (GError) error = NULL;
  TachoGrouping grouping = TACHO_BY_UNIT;
  gint64 interval_ns = 0;

  if (!tacho_cli_parse (context, &argc, &argv, &error) ||
      !parse_options (by, interval, &grouping, &interval_ns, &error))
    return tacho_cli_fail (error);
  if (argc == 1)
    {
      tacho_input_use_history (input, DEFAULT_SINCE);
      command = tacho_input_dup_command (input, "report");
    }
  tacho_input_skip_names (input);
  if (!tacho_input_open (input, argv + 1, &error) ||
      !show (input, (View){ .grouping = grouping, .report_command = command }, interval_ns, json,
             &error))
    return tacho_cli_fail (error);
  return 0;
}
