/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/timeline.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/map.h"

#include <time.h>

/* What one task used in one interval. */
typedef struct
{
  guint32 interval;
  TachoId task;
  guint64 weight;
  const char *group; /* interned, like the next */
  const char *process;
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

static GArray *
count_cells (TachoTimeline *self, TachoProfile *profile)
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

static const char *
name_task (TachoTimeline *self, const TachoDict *dict, TachoId task, TachoGrouping grouping)
{
  g_autofree char *name = tacho_grouping_name_task (grouping, dict, tacho_dict_task (dict, task));

  return g_string_chunk_insert_const (self->names, name);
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
  *self = (TachoTimeline){ interval_ns, g_new0 (TachoInterval, count), (guint) count,
                           g_string_chunk_new (4096) };
  if (count == 0)
    return self;

  for (guint i = 0; i < count; i++)
    self->intervals[i].span =
        (TachoSpan){ start_ns + i * interval_ns, start_ns + (i + 1) * interval_ns };
  add_recorded_time (self, profile->extent, 1);
  for (guint i = 0; i < profile->gaps->len; i++)
    add_recorded_time (self, g_array_index (profile->gaps, TachoSpan, i), -1);

  cells = count_cells (self, profile);
  for (guint i = 0; i < cells->len; i++)
    {
      Cell *cell = &g_array_index (cells, Cell, i);

      cell->group = name_task (self, profile->dict, cell->task, grouping);
      cell->process = name_task (self, profile->dict, cell->task, TACHO_BY_COMM);
    }
  g_array_sort (cells, compare_cells);
  find_leaders (self, (gconstpointer) cells->data, cells->len);
  return self;
}

void
tacho_timeline_free (TachoTimeline *self)
{
  g_string_chunk_free (self->names);
  g_free (self->intervals);
  g_free (self);
}
