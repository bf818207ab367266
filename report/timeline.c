/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/timeline.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/map.h"
#include "report/builds.h"

#include <time.h>

/* A sliver of an interval has too few samples to tell its load. */
#define MIN_LOAD_NS (TACHO_NS_PER_SECOND / 2)

#define MAX_SERIES_VALUES 2000000

/* A build that returns sooner was not taken back, but runs beside the other. */
#define LONGEST_PAUSE_NS (600 * TACHO_NS_PER_SECOND)

/* Numbers the groups of a timeline. */
typedef struct
{
  TachoTimeline *timeline;
  TachoGrouping grouping;
  TachoMap by_name; /* from the address of an interned name */
  TachoMap by_task;
} Groups;

/* What one task used in one interval. */
typedef struct
{
  guint32 interval;
  TachoId task;
  guint64 weight;
  const char *group; /* interned, like the next */
  const char *process;
  guint number; /* of the group */
} Cell;

static guint64
get_length_ns (const TachoProfile *profile)
{
  return (guint64) profile->extent.last_ns - (guint64) profile->extent.first_ns;
}

gint64
tacho_timeline_choose_interval (const TachoProfile *profile, guint count)
{
  static const int round_seconds[] = { 1,   2,   5,    10,   15,   30,    60,    120,   300,
                                       600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400 };
  guint64 needed = get_length_ns (profile) / TACHO_NS_PER_SECOND / count;
  gint64 seconds = 1;

  for (gsize i = 0; (guint64) seconds < needed; i++)
    seconds = i < G_N_ELEMENTS (round_seconds) ? round_seconds[i] : 2 * seconds;
  return seconds * TACHO_NS_PER_SECOND;
}

static gint64
round_down_locally (gint64 time_ns, gint64 interval_ns)
{
  time_t seconds = time_ns / TACHO_NS_PER_SECOND;
  struct tm local = { 0 };
  gint64 excess_ns;

  localtime_r (&seconds, &local);
  excess_ns = (time_ns % interval_ns + local.tm_gmtoff * TACHO_NS_PER_SECOND) % interval_ns;
  return time_ns - (excess_ns < 0 ? excess_ns + interval_ns : excess_ns);
}

static guint32
find_interval (const TachoTimeline *self, gint64 time_ns)
{
  gint64 index = (time_ns - self->intervals[0].span.first_ns) / self->interval_ns;

  return (guint32) CLAMP (index, 0, self->n_intervals - 1);
}

static void
add_recorded_time (TachoTimeline *self, TachoSpan span, int sign)
{
  for (guint i = find_interval (self, span.first_ns); i <= find_interval (self, span.last_ns); i++)
    {
      TachoInterval *interval = &self->intervals[i];

      interval->recorded_ns += sign * (MIN (span.last_ns, interval->span.last_ns) -
                                       MAX (span.first_ns, interval->span.first_ns));
    }
}

static void
add_to_cell (GArray *cells, TachoMap *numbers, Cell cell)
{
  guint32 number = tacho_map_number (numbers, tacho_map_key (cell.interval, cell.task));

  if (number > cells->len)
    g_array_append_val (cells, cell);
  else
    g_array_index (cells, Cell, number - 1).weight += cell.weight;
}

static const char *
name_task (TachoTimeline *self, const TachoDict *dict, TachoId task, TachoGrouping grouping)
{
  g_autofree char *name = tacho_grouping_name_task (grouping, dict, tacho_dict_task (dict, task));

  return g_string_chunk_insert_const (self->names, name);
}

static guint
find_group (Groups *self, const TachoDict *dict, TachoId task)
{
  guint32 number = tacho_map_get (&self->by_task, task);

  if (number == 0)
    {
      const char *name = name_task (self->timeline, dict, task, self->grouping);

      number = tacho_map_number (&self->by_name, GPOINTER_TO_SIZE (name));
      if (number > self->timeline->groups->len)
        g_ptr_array_add (self->timeline->groups, (gpointer) name);
      tacho_map_set (&self->by_task, task, number);
    }
  return number - 1;
}

static GArray *
count_cells (TachoTimeline *self, TachoProfile *profile, Groups *groups, TachoBuildWatch *watch)
{
  GArray *cells = g_array_new (FALSE, FALSE, sizeof (Cell));
  g_auto (TachoMap) numbers = { 0 };
  const TachoEvent *event;

  tacho_profile_rewind (profile);
  while ((event = tacho_profile_next_sample (profile)) != NULL)
    {
      gboolean is_wait = event->type == TACHO_EVENT_WAIT;
      TachoSpan span =
          is_wait ? tacho_event_get_span (event) : (TachoSpan){ event->time_ns, event->time_ns };
      TachoAmount left = { event->sample.weight, event->sample.count };
      guint32 last = find_interval (self, span.last_ns - is_wait);

      if (watch != NULL)
        tacho_build_watch_add (watch, find_group (groups, profile->dict, event->task), event);
      for (guint32 i = find_interval (self, span.first_ns); i <= last; i++)
        {
          TachoInterval *interval = &self->intervals[i];
          TachoAmount part = left;

          if (i < last)
            {
              part.weight = left.weight - (guint64) (span.last_ns - interval->span.last_ns);
              part.count =
                  (guint64) ((double) left.count * (double) part.weight / (double) left.weight +
                             0.5);
            }
          left = (TachoAmount){ left.weight - part.weight, left.count - part.count };
          tacho_amount_add (&interval->amount, part);
          interval->running_ns += is_wait ? 0 : part.weight;
          add_to_cell (cells, &numbers, (Cell){ i, event->task, .weight = part.weight });
        }
    }
  return cells;
}

static int
compare_totals (gconstpointer a, gconstpointer b, gpointer totals)
{
  guint64 first = ((guint64 *) totals)[*(const guint *) a];
  guint64 second = ((guint64 *) totals)[*(const guint *) b];

  return (first < second) - (first > second);
}

static void
make_series (TachoTimeline *self, const Cell *cells, guint n_cells)
{
  const guint n_groups = self->groups->len;
  g_autofree guint64 *totals = g_new0 (guint64, n_groups);
  g_autofree guint *order = g_new (guint, n_groups);
  g_autofree guint *ranks = g_new (guint, n_groups);

  for (guint i = 0; i < n_cells; i++)
    totals[cells[i].number] += cells[i].weight;
  for (guint group = 0; group < n_groups; group++)
    order[group] = group;
  g_qsort_with_data (order, (int) n_groups, sizeof *order, compare_totals, totals);
  self->n_series = MIN (n_groups, MAX_SERIES_VALUES / self->n_intervals);
  self->series = g_new (TachoGroupSeries, self->n_series);
  for (guint rank = 0; rank < n_groups; rank++)
    {
      ranks[order[rank]] = MIN (rank, self->n_series - 1);
      if (rank < self->n_series)
        self->series[rank] = (TachoGroupSeries){ self->groups->pdata[order[rank]],
                                                 g_new0 (guint64, self->n_intervals) };
      else
        self->series[self->n_series - 1].name = "[others]";
    }
  for (guint i = 0; i < n_cells; i++)
    self->series[ranks[cells[i].number]].weights[cells[i].interval] += cells[i].weight;
}

static GArray *
read_samples (TachoTimeline *self, TachoProfile *profile, Groups *groups)
{
  const TachoFilterSpec *spec = tacho_filter_get_spec (profile->filter);
  TachoBuildWatch *watch =
      tacho_build_watch_new (profile->dict, MIN (self->interval_ns, LONGEST_PAUSE_NS));
  GArray *cells;

  if (watch != NULL)
    tacho_merge_choose_stacks (profile->merge,
                               tacho_filter_spec_need_stacks (spec, TACHO_STACKS_FILES));
  cells = count_cells (self, profile, groups, watch);
  g_array_unref (self->builds);
  self->builds = tacho_build_watch_finish (watch);
  for (guint i = 0; i < self->builds->len; i++)
    self->intervals[find_interval (self, g_array_index (self->builds, TachoBuild, i).time_ns)]
        .has_new_build = TRUE;
  return cells;
}

static int
compare_cells (gconstpointer a, gconstpointer b)
{
  const Cell *left = a;
  const Cell *right = b;

  if (left->interval != right->interval)
    return left->interval < right->interval ? -1 : 1;
  return left->group != right->group ? strcmp (left->group, right->group)
                                     : strcmp (left->process, right->process);
}

/* Sorted, the cells of a group lie together, and among them those of a process. */
static void
find_leaders (TachoTimeline *self, const Cell *cells, guint count)
{
  for (guint i = 0; i < count;)
    {
      TachoInterval *interval = &self->intervals[cells[i].interval];
      const Cell *first = &cells[i];
      TachoLeader group = { first->group, 0 };
      TachoLeader best = { NULL, 0 };
      TachoLeader process = { NULL, 0 };

      for (; i < count && cells[i].interval == first->interval && cells[i].group == first->group;
           i++)
        {
          if (cells[i].process != process.name)
            process = (TachoLeader){ cells[i].process, 0 };
          process.weight += cells[i].weight;
          group.weight += cells[i].weight;
          if (process.weight > best.weight)
            best = process;
        }
      if (group.weight > interval->group.weight)
        {
          interval->group = group;
          interval->process = best;
        }
    }
}

TachoTimeline *
tacho_timeline_new (TachoProfile *profile, gint64 interval_ns, TachoGrouping grouping,
                    GError **error)
{
  gint64 start_ns = round_down_locally (profile->extent.first_ns, interval_ns);
  guint64 length_ns = (guint64) profile->extent.last_ns - (guint64) start_ns;
  guint64 count = get_length_ns (profile) > 0 ? (length_ns - 1) / (guint64) interval_ns + 1 : 0;
  g_autoptr (GArray) cells = NULL;
  Groups groups = { .grouping = grouping };
  TachoTimeline *self;

  if (count > TACHO_MAX_INTERVALS || length_ns > G_MAXINT64 / 2 ||
      profile->extent.last_ns > G_MAXINT64 - interval_ns)
    {
      tacho_fail (error, TACHO_ERROR_LIMIT,
                  "that makes more than %d intervals; give a longer --interval or a shorter time",
                  TACHO_MAX_INTERVALS);
      return NULL;
    }
  self = g_new0 (TachoTimeline, 1);
  *self = (TachoTimeline){
    interval_ns,        g_new0 (TachoInterval, count),
    (guint) count,      g_string_chunk_new (4096),
    g_ptr_array_new (), .builds = g_array_new (FALSE, FALSE, sizeof (TachoBuild))
  };
  groups.timeline = self;
  if (count == 0)
    return self;

  for (guint i = 0; i < count; i++)
    self->intervals[i].span =
        (TachoSpan){ start_ns + i * interval_ns, start_ns + (i + 1) * interval_ns };
  add_recorded_time (self, profile->extent, 1);
  for (guint i = 0; i < profile->gaps->len; i++)
    add_recorded_time (self, g_array_index (profile->gaps, TachoSpan, i), -1);

  cells = read_samples (self, profile, &groups);
  for (guint i = 0; i < cells->len; i++)
    {
      Cell *cell = &g_array_index (cells, Cell, i);

      cell->number = find_group (&groups, profile->dict, cell->task);
      cell->group = self->groups->pdata[cell->number];
      cell->process = name_task (self, profile->dict, cell->task, TACHO_BY_COMM);
    }
  g_array_sort (cells, compare_cells);
  find_leaders (self, (gconstpointer) cells->data, cells->len);
  make_series (self, (gconstpointer) cells->data, cells->len);
  tacho_map_clear (&groups.by_name);
  tacho_map_clear (&groups.by_task);
  return self;
}

double
tacho_timeline_get_load (const TachoTimeline *self, double weight, gint64 recorded_ns)
{
  return weight / (double) MAX (recorded_ns, MIN (MIN_LOAD_NS, self->interval_ns));
}

void
tacho_timeline_free (TachoTimeline *self)
{
  for (guint i = 0; i < self->n_series; i++)
    g_free (self->series[i].weights);
  g_free (self->series);
  g_ptr_array_unref (self->groups);
  g_array_unref (self->builds);
  g_string_chunk_free (self->names);
  g_free (self->intervals);
  g_free (self);
}
