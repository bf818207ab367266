/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "push/windows.h"

#include "base/clock.h"
#include "report/wait-frames.h"

/* Grafana draws no finer. */
#define WINDOW_NS (15 * TACHO_NS_PER_SECOND)

/* An event can be stored this much after later ones. One that is older is after a step of the
 * clock. */
#define DISORDER_NS (2 * TACHO_NS_PER_SECOND)

/* A window ends early at this many, which bounds the memory. */
#define MAX_ROWS 200000

typedef struct
{
  guint series;
  TachoId kind; /* 0 for waits */
  GArray *rows;
} Group;

/* A row of the window, and the first time that is free for a profile of its group. */
typedef struct
{
  guint group;
  guint row;
  gint64 time_ns;
} Cursor;

struct TachoWindows
{
  TachoLabeller *labeller;
  TachoDict *dict;
  TachoFilter *filter;
  TachoFrames *frames;
  TachoPacker *packer;
  TachoWaitFrames wait_frames;
  TachoRequestFunc take;
  gpointer data;

  /* Of the present batch. */
  gboolean is_late;
  TachoBatchPart rest;    /* what is still to be packed */
  guint64 n_earlier_rows; /* of the windows before the present one */

  /* Of the present window. */
  TachoSpan span;
  GPtrArray *series;          /* their labels */
  GHashTable *series_numbers; /* from those, joined, to one more than the index */
  TachoMap series_of_tasks;
  GArray *groups;
  TachoMap group_numbers; /* from series and kind */
  TachoMap row_numbers;   /* from group, end and stack to one more than the index in the group */
};

static void
clear_group (gpointer group)
{
  g_array_unref (((Group *) group)->rows);
}

TachoWindows *
tacho_windows_new (const TachoPacking *packing, TachoLabeller *labeller, TachoDict *dict,
                   TachoFilter *filter, TachoRequestFunc take, gpointer data)
{
  TachoWindows *self = g_new0 (TachoWindows, 1);

  self->labeller = labeller;
  self->dict = dict;
  self->filter = filter;
  self->frames = tacho_frames_new (dict, tacho_filter_get_spec (filter)->hide_inlined);
  self->packer = tacho_packer_new (packing, dict, self->frames);
  self->take = take;
  self->data = data;
  self->rest.end_row = G_MAXUINT64;
  self->series = g_ptr_array_new_with_free_func ((GDestroyNotify) g_strfreev);
  self->series_numbers = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  self->groups = g_array_new (FALSE, FALSE, sizeof (Group));
  g_array_set_clear_func (self->groups, clear_group);
  return self;
}

static void
empty (TachoWindows *self)
{
  g_ptr_array_set_size (self->series, 0);
  g_hash_table_remove_all (self->series_numbers);
  g_array_set_size (self->groups, 0);
  tacho_map_clear (&self->series_of_tasks);
  tacho_map_clear (&self->group_numbers);
  tacho_map_clear (&self->row_numbers);
}

void
tacho_windows_free (TachoWindows *self)
{
  empty (self);
  tacho_packer_free (self->packer);
  tacho_frames_free (self->frames);
  g_ptr_array_unref (self->series);
  g_hash_table_unref (self->series_numbers);
  g_array_unref (self->groups);
  g_free (self);
}

void
tacho_windows_begin_batch (TachoWindows *self, gboolean is_late, TachoBatchPart part)
{
  self->is_late = is_late;
  self->rest = (TachoBatchPart){ part.first_row, part.end_row != 0 ? part.end_row : G_MAXUINT64, 0,
                                 part.latest_ns };
  self->n_earlier_rows = 0;
}

/* No two profiles of a series may start in one millisecond, even if all their samples did. */
static gint64
choose_start (const TachoWindows *self)
{
  gint64 free_ns = self->rest.latest_ns + TACHO_NS_PER_MS, start_ns = self->span.first_ns;

  if (start_ns < free_ns && start_ns > free_ns - WINDOW_NS)
    start_ns = free_ns;

  /* The window's later rows were sent before, and have taken the next milliseconds. */
  if (self->rest.end_row < self->n_earlier_rows + self->row_numbers.count)
    start_ns += TACHO_NS_PER_SECOND;
  return start_ns;
}

static const Group *
get_group (const TachoWindows *self, guint index)
{
  return &g_array_index (self->groups, Group, index);
}

/* Gives the packer what fits from @cursor on, and moves that along. Returns the number of rows. */
static guint
fill_request (TachoWindows *self, Cursor *cursor, gint64 start_ns, gint64 *latest_ns)
{
  const guint64 max_rows = self->rest.end_row - self->rest.first_row;
  guint n_rows = 0;

  for (; cursor->group < self->groups->len; *cursor = (Cursor){ cursor->group + 1, 0, start_ns })
    {
      const Group *group = get_group (self, cursor->group);
      TachoPushProfile model = {
        .labels = self->series->pdata[group->series],
        .kind = group->kind != 0 ? tacho_dict_string (self->dict, group->kind) : NULL,
        .is_late = self->is_late,
        .time_ns = cursor->time_ns,
        .duration_ns = self->span.last_ns - self->span.first_ns + 1,
      };
      guint count = tacho_packer_add (
          self->packer, &model, &g_array_index (group->rows, TachoRow, cursor->row),
          (guint) MIN (group->rows->len - cursor->row, max_rows - n_rows));

      n_rows += count;
      cursor->row += count;
      cursor->time_ns = model.time_ns;
      *latest_ns = MAX (*latest_ns, model.time_ns - TACHO_NS_PER_MS);
      if (cursor->row < group->rows->len)
        break;
    }
  return n_rows;
}

/* It is past the last group if this window has no row that is still to be packed. */
static Cursor
find_rest (const TachoWindows *self, gint64 start_ns)
{
  guint64 row = self->rest.first_row - self->n_earlier_rows;
  guint group = 0;

  for (; group < self->groups->len && row >= get_group (self, group)->rows->len; group++)
    row -= get_group (self, group)->rows->len;
  return (Cursor){ group, (guint) row, start_ns };
}

TachoBatchPart
tacho_windows_flush (TachoWindows *self)
{
  const gint64 start_ns = choose_start (self);
  Cursor cursor = find_rest (self, start_ns);
  gint64 latest_ns = 0;

  while (cursor.group < self->groups->len && self->rest.first_row < self->rest.end_row)
    {
      Cursor end = cursor;
      guint count = fill_request (self, &end, start_ns, &latest_ns);
      g_auto (TachoRequest) request = tacho_packer_take_request (self->packer);

      request.time_ns = self->span.first_ns;
      request.part = self->rest;
      request.part.end_row = self->rest.first_row + count;
      if (!self->take (&request, self->data))
        continue;
      cursor = end;
      self->rest.first_row += count;
      self->rest.latest_ns = latest_ns;
    }
  self->n_earlier_rows += self->row_numbers.count;
  empty (self);
  return self->rest;
}

static guint
find_series (TachoWindows *self, TachoId task)
{
  guint32 number = tacho_map_get (&self->series_of_tasks, task);

  if (number == 0)
    {
      g_auto (GStrv) labels =
          tacho_labeller_dup_labels (self->labeller, self->dict, task, self->span.first_ns);
      g_autofree char *joined = g_strjoinv ("\n", labels);

      number = GPOINTER_TO_UINT (g_hash_table_lookup (self->series_numbers, joined));
      if (number == 0)
        {
          g_ptr_array_add (self->series, g_steal_pointer (&labels));
          number = self->series->len;
          g_hash_table_insert (self->series_numbers, g_steal_pointer (&joined),
                               GUINT_TO_POINTER (number));
        }
      tacho_map_set (&self->series_of_tasks, task, number);
    }
  return number - 1;
}

/* Kinds that a receiver knows by one type must be one profile, or it would keep only one. */
static TachoId
find_kind (TachoWindows *self, const TachoEvent *event)
{
  const char *kind = tacho_dict_string (self->dict, event->sample.kind);

  if (event->type == TACHO_EVENT_WAIT)
    return 0;
  if (*kind == '\0' || (tacho_kind_is_time (kind) && !g_str_equal (kind, "cpu-clock")))
    return tacho_dict_add_string (self->dict, *kind == '\0' ? "samples" : "cpu-clock");
  return event->sample.kind;
}

static void
add_row (TachoWindows *self, const TachoEvent *event)
{
  Group fresh = { find_series (self, event->task), find_kind (self, event), NULL };
  guint32 group = tacho_map_number (&self->group_numbers, tacho_map_key (fresh.series, fresh.kind));
  TachoRow row = { .stack = tacho_filter_show_stack (self->filter, event->sample.stack),
                   .end = event->sample.end };
  GArray *rows;
  guint64 key;
  guint32 number;

  if (group > self->groups->len)
    {
      fresh.rows = g_array_new (FALSE, FALSE, sizeof (TachoRow));
      g_array_append_val (self->groups, fresh);
    }
  if (event->type == TACHO_EVENT_WAIT)
    row.stack = tacho_wait_frames_add (&self->wait_frames, self->dict, row.stack,
                                       event->sample.state, FALSE);
  rows = g_array_index (self->groups, Group, group - 1).rows;
  key = tacho_map_key (2 * group + tacho_end_is_truncated (row.end), row.stack);
  if ((number = tacho_map_get (&self->row_numbers, key)) == 0)
    tacho_map_set (&self->row_numbers, key, number = g_array_append_val (rows, row)->len);
  tacho_amount_add (&g_array_index (rows, TachoRow, number - 1).amount,
                    (TachoAmount){ event->sample.weight, event->sample.count });
  self->rest.sum = tacho_hash (self->rest.sum + (guint64) event->time_ns);
  self->rest.sum = tacho_hash (self->rest.sum + tacho_map_key (group, number));
}

void
tacho_windows_add (TachoWindows *self, const TachoEvent *event, gint64 time_ns)
{
  if (!tacho_event_is_sampled (event) || event->sample.weight == 0 ||
      !tacho_filter_accepts (event, self->filter))
    return;
  time_ns = CLAMP (time_ns, 1, G_MAXINT64 / 2);
  if (time_ns < self->span.first_ns - DISORDER_NS || time_ns >= self->span.first_ns + WINDOW_NS ||
      self->row_numbers.count >= MAX_ROWS)
    tacho_windows_flush (self);
  if (self->groups->len == 0)
    self->span = (TachoSpan){ time_ns, time_ns };
  self->span.last_ns = MAX (self->span.last_ns, time_ns);
  add_row (self, event);
}
