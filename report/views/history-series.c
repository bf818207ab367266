/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/views/history-series.h"

#include "base/clock.h"
#include "base/timestamp.h"
#include "report/builds.h"
#include "report/output/grid.h"

#include <math.h>

#define MAX_SERIES_ROWS 10
#define MAX_BUILD_ROWS 10
#define MAX_CHART_WIDTH 36

/* The libraries of one release get their first samples a little apart. */
#define SAME_RELEASE_NS (60 * TACHO_NS_PER_SECOND)

/* The mean load in the intervals from @first up to @end, or -1 if nothing was recorded then. */
static double
find_load (const TachoTimeline *timeline, const TachoGroupSeries *series, guint first, guint end)
{
  double weight = 0;
  gint64 recorded_ns = 0;

  for (guint i = first; i < end; i++)
    {
      weight += (double) series->weights[i];
      recorded_ns += timeline->intervals[i].recorded_ns;
    }
  return recorded_ns > 0 ? tacho_timeline_get_load (timeline, weight, recorded_ns) : -1;
}

/* Each chart reaches its own @peak. A gap is a blank. */
static char *
draw_chart (const TachoTimeline *timeline, const TachoGroupSeries *series, double *peak)
{
  static const char *const blocks[] = { "·", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
  const guint count = timeline->n_intervals, stride = (count - 1) / MAX_CHART_WIDTH + 1;
  GString *chart = g_string_new (NULL);

  *peak = 0;
  for (guint i = 0; i < count; i += stride)
    *peak = MAX (*peak, find_load (timeline, series, i, MIN (i + stride, count)));
  for (guint i = 0; i < count; i += stride)
    {
      double load = find_load (timeline, series, i, MIN (i + stride, count));
      long level = load > 0 ? MAX (lround (8 * load / *peak), 1) : 0;

      if (load < 0 || !g_get_charset (NULL))
        g_string_append_c (chart, load < 0 ? ' ' : ".12345678"[level]);
      else
        g_string_append (chart, blocks[level]);
    }
  return g_string_free (chart, FALSE);
}

void
tacho_history_append_series (GString *out, const TachoLayout *layout, const TachoTimeline *timeline,
                             const char *heading)
{
  g_autoptr (TachoGrid) grid = tacho_grid_new ();
  g_autofree char *each = g_strconcat ("Each ", heading, NULL);

  if (timeline->n_series < 2)
    return;
  tacho_grid_add_column (grid, "Mean", TACHO_COLUMN_NUMBER);
  tacho_grid_add_column (grid, "Peak", TACHO_COLUMN_NUMBER);
  tacho_grid_add_column (grid, "Over time", TACHO_COLUMN_NUMBER);
  tacho_grid_add_column (grid, each, TACHO_COLUMN_TEXT);
  for (guint i = 0; i < MIN (timeline->n_series, MAX_SERIES_ROWS); i++)
    {
      const TachoGroupSeries *series = &timeline->series[i];
      double peak;
      g_autofree char *chart = draw_chart (timeline, series, &peak);

      tacho_grid_add (grid, TACHO_PLAIN, "%.2f",
                      find_load (timeline, series, 0, timeline->n_intervals));
      tacho_grid_add (grid, TACHO_PLAIN, "%.2f", peak);
      tacho_grid_add (grid, TACHO_CYAN, "%s", chart);
      tacho_grid_add (grid, TACHO_PLAIN, "%s", series->name);
    }
  g_string_append_c (out, '\n');
  tacho_grid_append (grid, out, layout, TACHO_UNLIMITED);
  if (timeline->n_series > MAX_SERIES_ROWS)
    tacho_append_line (out, layout, TACHO_DIM, "    ... and %u more; --json has them",
                       timeline->n_series - MAX_SERIES_ROWS);
}

/* Takes the first of @builds out of it, with the others of its group and its minute. */
static GArray *
take_release (GArray *builds)
{
  const TachoBuild first = g_array_index (builds, TachoBuild, 0);
  GArray *release = g_array_new (FALSE, FALSE, sizeof (TachoBuild));
  guint n_left = 0;

  for (guint i = 0; i < builds->len; i++)
    {
      const TachoBuild build = g_array_index (builds, TachoBuild, i);

      if (build.group == first.group && build.time_ns - first.time_ns < SAME_RELEASE_NS)
        g_array_append_val (release, build);
      else
        g_array_index (builds, TachoBuild, n_left++) = build;
    }
  g_array_set_size (builds, n_left);
  return release;
}

void
tacho_history_append_builds (GString *out, const TachoLayout *layout, const TachoTimeline *timeline)
{
  g_autoptr (GArray) left = g_array_copy (timeline->builds);

  g_string_append (out, left->len > 0 ? "\n" : "");
  for (guint row = 0; row < MAX_BUILD_ROWS && left->len > 0; row++)
    {
      g_autoptr (GArray) release = take_release (left);
      const TachoBuild *first = &g_array_index (release, TachoBuild, 0);
      g_autofree char *when = tacho_format_timestamp (first->time_ns);
      g_autofree char *what = tacho_builds_describe (first, release->len);

      tacho_append_line (out, layout, TACHO_PLAIN, "* %s  %s: %s", when,
                         (const char *) timeline->groups->pdata[first->group], what);
    }
  if (left->len > 0)
    tacho_append_line (out, layout, TACHO_DIM, "    ... and %u more; --json has them", left->len);
}

void
tacho_history_add_series_json (TachoJson *json, const TachoTimeline *timeline)
{
  tacho_json_open (json, "series", '[');
  for (const TachoGroupSeries *series = timeline->series;
       series != timeline->series + timeline->n_series; series++)
    {
      tacho_json_open (json, NULL, '{');
      tacho_json_string (json, "name", series->name);
      tacho_json_open (json, "load", '[');
      for (guint i = 0; i < timeline->n_intervals; i++)
        if (timeline->intervals[i].recorded_ns > 0)
          tacho_json_double (json, NULL, find_load (timeline, series, i, i + 1));
        else
          tacho_json_string (json, NULL, NULL);
      tacho_json_close (json, ']');
      tacho_json_close (json, '}');
    }
  tacho_json_close (json, ']');
  tacho_json_open (json, "builds", '[');
  for (guint i = 0; i < timeline->builds->len; i++)
    {
      const TachoBuild *build = &g_array_index (timeline->builds, TachoBuild, i);

      tacho_json_open (json, NULL, '{');
      tacho_json_string (json, "name", timeline->groups->pdata[build->group]);
      tacho_build_add_json (json, build);
      tacho_json_close (json, '}');
    }
  tacho_json_close (json, ']');
}
