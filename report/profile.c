/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/profile.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/units.h"
#include "report/kind.h"
#include "report/pass.h"

#define EVENTS_BETWEEN_CHECKS 256

/* Less than this part of one thread's time is not what a program waits for, but its heartbeat. */
#define LEAST_BUSY_PART 50

/* More stacks than fit in this would overflow their 32-bit ids. */
#define MAX_SIZE (G_GUINT64_CONSTANT (8) << 30)

static void
find_extent (TachoProfile *self)
{
  g_autoptr (GArray) spans = tacho_merge_dup_spans (self->merge);

  for (guint i = 0; i < spans->len; i++)
    {
      TachoSpan span = g_array_index (spans, TachoSpan, i);
      TachoSpan gap = { self->extent.last_ns, span.first_ns };

      if (i == 0)
        self->extent.first_ns = span.first_ns;
      else if (gap.last_ns > gap.first_ns)
        g_array_append_val (self->gaps, gap);
      self->extent.last_ns = span.last_ns;
    }
}

/* A thread that waits has a row in every bin, so many such threads allow only few bins, unless they
 * lose their ids. */
static guint32
limit_bins (TachoProfile *self, guint32 max_bins)
{
  const double max_rows = 2e6;
  const TachoEvent *event;
  double waited_ns = 0, threads;

  if (self->time == TACHO_TIME_CPU || max_bins <= 1)
    return max_bins;
  while ((event = tacho_merge_next (self->merge)) != NULL)
    if (event->type == TACHO_EVENT_WAIT && tacho_filter_accepts (event, self->filter))
      waited_ns += (double) event->sample.weight;
  tacho_profile_rewind (self);
  threads = waited_ns / (double) MAX (tacho_span_length (self->extent), 1);
  return (guint32) CLAMP (max_rows / MAX (threads, 1), 2, max_bins);
}

static void
choose_bins (TachoProfile *self, guint32 max_bins)
{
  static const gint64 round_ms[] = {
    1,      2,      5,       10,      20,      50,       100,      200,      500,
    1000,   2000,   5000,    10000,   15000,   30000,    60000,    120000,   300000,
    600000, 900000, 1800000, 3600000, 7200000, 10800000, 21600000, 43200000, 86400000,
  };
  guint64 length = MIN (tacho_span_length (self->extent), G_MAXINT64 / 4);

  self->n_bins = 1;
  self->bin_ns = (gint64) length + 1;
  for (gsize i = 0; max_bins > 1; i++)
    {
      self->bin_ns = i < G_N_ELEMENTS (round_ms) ? round_ms[i] * TACHO_NS_PER_MS : 2 * self->bin_ns;
      if (length / (guint64) self->bin_ns < max_bins)
        {
          self->n_bins = (guint32) (length / (guint64) self->bin_ns) + 1;
          break;
        }
    }
}

/* Machines spell one event with different modifiers, but within one input those tell apart
 * events that may count the same thing twice. */
gboolean
tacho_profile_is_same_kind (const TachoProfile *self, const char *a, const char *b)
{
  return a == b || (tacho_merge_get_readers (self->merge)->len > 1 && tacho_kinds_are_alike (a, b));
}

static TachoId
add_wait_frame (TachoProfile *self, TachoId stack, const TachoEvent *event)
{
  return tacho_wait_frames_add (
      &self->wait_frames, self->dict, stack, event->sample.state,
      tacho_idle_test (self->idle, event->sample.state, event->sample.stack));
}

TachoId
tacho_profile_show_wait (TachoProfile *self, const TachoEvent *event)
{
  return add_wait_frame (self, tacho_filter_show_stack (self->filter, event->sample.stack), event);
}

TachoId
tacho_profile_show_stack (const TachoProfile *self, TachoShownStacks *shown, TachoId stack)
{
  TachoStack wait;
  TachoId callers;

  if (tacho_profile_get_state (self, stack) == TACHO_STATE_RUNNING)
    return tacho_shown_stacks_get (shown, stack);
  wait = *tacho_dict_stack (self->dict, stack);
  callers = tacho_shown_stacks_get (shown, wait.caller);
  return callers == wait.caller ? stack : tacho_dict_add_stack (self->dict, callers, wait.location);
}

TachoId
tacho_profile_show_task (TachoProfile *self, TachoId id)
{
  gboolean is_plain = !self->has_no_commands || tacho_dict_task (self->dict, id)->command == 0;
  guint32 known = is_plain ? id + 1 : tacho_map_get (&self->plain_tasks, id);

  if (known == 0)
    {
      TachoTask task = *tacho_dict_task (self->dict, id);

      task.command = 0;
      known = tacho_dict_add_task (self->dict, &task) + 1;
      tacho_map_set (&self->plain_tasks, id, known);
    }
  return known - 1;
}

/* Returns @event as the rows have it, borrowed until the next call, or NULL if it has no part. */
static const TachoEvent *
as_sample (TachoProfile *self, const TachoEvent *event, gboolean as_recorded)
{
  TachoEvent *sample = &self->sample;

  if (!tacho_profile_takes (self, event) || !tacho_filter_accepts (event, self->filter))
    return NULL;
  *sample = *event;
  sample->task = tacho_profile_show_task (self, event->task);
  if (!as_recorded)
    sample->sample.stack = tacho_filter_show_stack (self->filter, event->sample.stack);
  if (event->type == TACHO_EVENT_WAIT)
    {
      sample->sample.kind = tacho_dict_add_string (self->dict, "cpu-clock");
      sample->sample.stack = add_wait_frame (self, sample->sample.stack, event);
    }
  return sample;
}

/* For rows that were added up by their recorded stacks. */
static void
show_rows (TachoProfile *self)
{
  TachoFrameChoice choice = tacho_filter_get_spec (self->filter)->frames;
  TachoShownStacks *shown = tacho_shown_stacks_new (self->dict, choice);

  for (gsize i = 0; i < self->n_rows; i++)
    {
      TachoId stack = tacho_profile_show_stack (self, shown, self->rows[i].stack);

      if (stack == self->rows[i].stack)
        continue;
      if (self->recorded_stacks == NULL && choice == TACHO_FRAMES_AUTO)
        {
          self->recorded_stacks = g_new (TachoId, self->n_rows);
          for (gsize j = 0; j < self->n_rows; j++)
            self->recorded_stacks[j] = self->rows[j].stack;
        }
      self->rows[i].stack = stack;
    }
  tacho_shown_stacks_free (shown);
}

/* A pprof profile has several values for each stack, and says which of them comes first. */
static const char *
find_preferred_kind (const TachoProfile *self)
{
  const GPtrArray *readers = tacho_merge_get_readers (self->merge);

  if (tacho_filter_get_spec (self->filter)->event != NULL || readers->len == 0 ||
      g_strcmp0 (tacho_reader_get_meta (readers->pdata[0], "source"), "pprof") != 0)
    return tacho_filter_get_spec (self->filter)->event;
  return tacho_reader_get_meta (readers->pdata[0], "event");
}

static guint32
choose_kind (const TachoProfile *self)
{
  const TachoKind *kinds = &g_array_index (self->kinds, TachoKind, 0);
  guint32 best = 0;

  for (guint32 i = 0; i < self->kinds->len; i++)
    {
      if (g_strcmp0 (kinds[i].name, find_preferred_kind (self)) == 0)
        return i;
      if (kinds[i].amount.count > kinds[best].amount.count)
        best = i;
    }
  return best;
}

static int
compare_kinds (gconstpointer a, gconstpointer b)
{
  guint64 first = ((const TachoKind *) a)->amount.count;
  guint64 second = ((const TachoKind *) b)->amount.count;

  return (first < second) - (first > second);
}

static int
compare_bins (gconstpointer a, gconstpointer b, gpointer unused)
{
  const TachoRow *x = a, *y = b;

  return (x->bin > y->bin) - (x->bin < y->bin);
}

static void
keep_row (TachoProfile *self, TachoRow row)
{
  self->rows[self->n_rows++] = row;
  tacho_amount_add (&self->total, row.amount);
  tacho_amount_add (&self->ends[row.end], row.amount);
  tacho_amount_add (&self->states[tacho_profile_get_state (self, row.stack)], row.amount);
  if (tacho_profile_is_idle (self, row.stack))
    tacho_amount_add (&self->idle_total, row.amount);
  if (tacho_end_is_truncated (row.end))
    self->truncated += row.amount.count;
}

static void
keep_rows (TachoProfile *self, const guint16 *row_kinds, gsize count, gboolean all_kinds)
{
  guint32 chosen = choose_kind (self);

  self->kind = g_array_index (self->kinds, TachoKind, chosen).name;
  self->is_time = tacho_kind_is_time (self->kind);
  for (gsize i = 0; i < count; i++)
    if (row_kinds[i] == chosen || all_kinds)
      {
        TachoRow row = self->rows[i];

        if (row_kinds[i] != chosen)
          row.amount.weight = 0;
        keep_row (self, row);
      }
  g_array_sort (self->kinds, compare_kinds);
}

/* Only now, since a capture may name a location after the samples that use it. */
static void
meet_locations (TachoProfile *self)
{
  guint32 n_stacks = tacho_dict_count (self->dict, TACHO_TABLE_STACKS);
  g_autofree guint8 *used = g_malloc0 (n_stacks);

  for (gsize i = 0; i < self->n_rows; i++)
    used[self->rows[i].stack] = TRUE;
  for (TachoId id = n_stacks; id-- > 1;)
    if (used[id])
      {
        const TachoStack *stack = tacho_dict_stack (self->dict, id);
        guint count;

        used[stack->caller] = TRUE;
        tacho_frames_of_location (self->frames, stack->location, &count);
      }
}

static gboolean
is_all_folded (const TachoProfile *self)
{
  const GPtrArray *readers = tacho_merge_get_readers (self->merge);

  for (guint i = 0; i < readers->len; i++)
    if (g_strcmp0 (tacho_reader_get_meta (readers->pdata[i], "source"), "folded") != 0)
      return FALSE;
  return TRUE;
}

static gboolean
has_any_input (const TachoProfile *self, const char *key)
{
  const GPtrArray *readers = tacho_merge_get_readers (self->merge);

  for (guint i = 0; i < readers->len; i++)
    if (g_strcmp0 (tacho_reader_get_meta (readers->pdata[i], key), "yes") == 0)
      return TRUE;
  return FALSE;
}

static TachoTime
choose_time (const TachoProfile *self)
{
  const TachoFilterSpec *spec = tacho_filter_get_spec (self->filter);

  if (spec->time != TACHO_TIME_AUTO)
    return spec->time;
  return tacho_filter_spec_names_waits (spec) ||
                 (self->has_waits && !has_any_input (self, "history"))
             ? TACHO_TIME_WALL
             : TACHO_TIME_CPU;
}

TachoProfile *
tacho_profile_new (TachoMerge *merge, TachoFilter *filter, guint32 max_bins,
                   TachoProfileFlags flags, GError **error)
{
  /* The other half is for what a verb makes of the profile. */
  const guint64 half_memory = tacho_find_memory_limit () / 2;
  const gsize max_size = MIN (half_memory, MAX_SIZE);
  TachoProfile *self = g_new0 (TachoProfile, 1);
  g_autofree guint16 *row_kinds = NULL;
  const GPtrArray *readers = tacho_merge_get_readers (merge);
  const TachoFilterSpec *spec = tacho_filter_get_spec (filter);
  const gboolean as_recorded = (flags & TACHO_PROFILE_RECORDED) != 0;
  gboolean is_too_large = FALSE, is_ordered;
  TachoPass *pass;
  gsize count;
  const TachoEvent *event;

  self->merge = merge;
  self->filter = filter;
  self->dict = tacho_merge_get_dict (merge);
  self->frames = tacho_frames_new (self->dict, spec->hide_inlined);
  self->census = tacho_census_new (self->dict);
  self->idle = tacho_idle_new (self->dict);
  self->kind = "";
  self->has_no_commands = (flags & TACHO_PROFILE_NO_COMMANDS) != 0;
  self->kinds = g_array_new (FALSE, FALSE, sizeof (TachoKind));
  self->gaps = g_array_new (FALSE, FALSE, sizeof (TachoSpan));
  /* Bins show load over time, where damaged time must not look idle. */
  for (guint i = 0; max_bins > 1 && i < readers->len; i++)
    tacho_reader_require_kinds (readers->pdata[i]);
  tacho_profile_rewind (self);
  find_extent (self);

  self->is_folded = is_all_folded (self);
  self->has_waits = has_any_input (self, "waits");
  self->time = choose_time (self);
  self->n_runs = flags & TACHO_PROFILE_RUNS ? readers->len : 1;

  /* This comes before limit_bins, which would otherwise look up the stacks that it is to thin. */
  pass = tacho_pass_new (self, flags);
  tacho_profile_rewind (self);
  choose_bins (self, flags & TACHO_PROFILE_NO_IDS ? max_bins : limit_bins (self, max_bins));
  self->lost_by_bin = g_new0 (guint64, self->n_bins);
  for (guint i = 0; !is_too_large && (event = tacho_merge_next (merge)) != NULL; i++)
    {
      const TachoEvent *sample = as_sample (self, event, as_recorded);

      if (sample != NULL)
        tacho_pass_add_sample (pass, sample);
      else if (event->type == TACHO_EVENT_LOST && tacho_filter_accepts (event, filter))
        tacho_pass_add_loss (pass, event);
      else if (event->type == TACHO_EVENT_MMAP)
        tacho_census_add (self->census, event);
      if (i % EVENTS_BETWEEN_CHECKS == 0)
        is_too_large = tacho_dict_size (self->dict) + tacho_pass_size (pass) > max_size;
    }
  is_ordered = tacho_pass_finish (pass, &count, &row_kinds);
  if (is_too_large)
    {
      g_autofree char *limit = tacho_format_size (max_size);

      tacho_fail (error, TACHO_ERROR_LIMIT,
                  "the input's distinct stacks take more than %s of memory, the limit "
                  "here; " TACHO_READ_LESS,
                  limit);
      tacho_profile_free (self);
      return NULL;
    }
  if (self->kinds->len > 0)
    keep_rows (self, row_kinds, count, (flags & TACHO_PROFILE_ALL_KINDS) != 0);
  if (!is_ordered)
    g_qsort_with_data (self->rows, (int) self->n_rows, sizeof (TachoRow), compare_bins, NULL);
  if (as_recorded)
    show_rows (self);
  meet_locations (self);
  return self;
}

void
tacho_profile_free (TachoProfile *self)
{
  tacho_frames_free (self->frames);
  tacho_census_free (self->census);
  tacho_idle_free (self->idle);
  g_array_unref (self->kinds);
  g_array_unref (self->gaps);
  tacho_map_clear (&self->plain_tasks);
  g_free (self->rows);
  g_free (self->recorded_stacks);
  g_free (self->lost_by_bin);
  g_free (self);
}

gboolean
tacho_profile_take_kind (TachoProfile *self, const TachoProfile *other)
{
  if (self->n_rows > 0 || other->n_rows == 0 || tacho_profile_get_recorded_ns (self) <= 1)
    return FALSE;
  self->kind = other->kind;
  self->is_time = other->is_time;
  return TRUE;
}

TachoProfile
tacho_profile_get_run (const TachoProfile *self, guint run)
{
  TachoProfile part = *self;

  if (self->n_runs == 1)
    return part;
  part.n_runs = 1;
  part.n_rows = 0;
  part.total = (TachoAmount){ 0 };
  for (gsize i = self->n_rows; i-- > 0;)
    if (self->rows[i].bin == run)
      {
        part.rows = &self->rows[i];
        part.n_rows++;
        tacho_amount_add (&part.total, self->rows[i].amount);
      }
  return part;
}

gboolean
tacho_profile_hides_idle (const TachoProfile *self)
{
  return self->has_several_threads && tacho_filter_get_spec (self->filter)->states == 0 &&
         self->idle_total.weight > 0 &&
         self->total.weight - self->idle_total.weight >
             (guint64) tacho_profile_get_recorded_ns (self) / LEAST_BUSY_PART;
}

void
tacho_profile_set_idle_aside (TachoProfile *self)
{
  gsize count = self->n_rows;

  if (!tacho_profile_hides_idle (self))
    return;
  self->aside = self->idle_total;
  self->total = self->idle_total = (TachoAmount){ 0 };
  self->n_rows = self->truncated = 0;
  memset (self->ends, 0, sizeof self->ends);
  memset (self->states, 0, sizeof self->states);
  for (gsize i = 0; i < count; i++)
    if (tacho_profile_is_idle (self, self->rows[i].stack))
      self->states_aside |= 1U << tacho_profile_get_state (self, self->rows[i].stack);
    else
      keep_row (self, self->rows[i]);
}

void
tacho_profile_rewind (TachoProfile *self)
{
  tacho_merge_seek (self->merge, tacho_filter_get_spec (self->filter)->range);
}

const TachoEvent *
tacho_profile_next_sample (TachoProfile *self)
{
  const TachoEvent *event;

  while ((event = tacho_merge_next (self->merge)) != NULL)
    if ((event = as_sample (self, event, FALSE)) != NULL &&
        tacho_profile_is_same_kind (self, self->kind,
                                    tacho_dict_string (self->dict, event->sample.kind)))
      return event;
  return NULL;
}

gint64
tacho_profile_get_recorded_ns (const TachoProfile *self)
{
  gint64 length = tacho_span_length (self->extent);

  for (guint i = 0; i < self->gaps->len; i++)
    length = MAX (0, length - tacho_span_length (g_array_index (self->gaps, TachoSpan, i)));
  return length;
}
