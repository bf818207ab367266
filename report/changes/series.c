/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/changes/series.h"

#include "base/clock.h"

#define MOST_BINS_IN_LASTING 60

/* That of a range of half an hour, in which the time of day makes little difference. */
#define FLAT_LASTING_NS (450 * TACHO_NS_PER_SECOND)

/* Lost samples look like less load, so a bin that lost more of them does not count. */
#define MAX_LOST_SHARE 0.05

/* Pieces overlap a little anyway, and the bound is against a file that has nothing but steps. */
#define LEAST_CLOCK_STEP_NS (30 * TACHO_NS_PER_SECOND)
#define MAX_CLOCK_STEPS 100

typedef struct
{
  gint64 start_ns;
  double weight;
} Cell;

typedef struct
{
  GArray *cells; /* in order; NULL if there is none */
  TachoAmount total;
} Row;

/* Recording was on throughout, for one machine or for all. */
typedef struct
{
  TachoSpan span;
  gint64 origin_ns; /* where one of its bins starts */
  const char *host; /* interned; NULL for any */
} Stretch;

struct TachoSeries
{
  TachoSubjects *subjects;
  gint64 lasting_ns;
  gint64 bin_ns;
  GArray *rows; /* by subject */
  GArray *stretches;
  GHashTable *hosts;    /* that have stretches of their own */
  GHashTable *unusable; /* the starts of bins */
};

static void
clear_row (gpointer row)
{
  g_clear_pointer (&((Row *) row)->cells, g_array_unref);
}

TachoSeries *
tacho_series_new (TachoSubjects *subjects, gint64 lasting_ns)
{
  /* Lengths that a profile's bins can have. */
  static const gint64 round_ms[] = { 100, 200, 500, 1000, 2000, 5000, 10000, 15000, 30000, 60000 };
  TachoSeries *self = g_new0 (TachoSeries, 1);

  self->subjects = subjects;
  self->lasting_ns = lasting_ns;
  for (gsize i = 0; i < G_N_ELEMENTS (round_ms) && self->bin_ns * MOST_BINS_IN_LASTING < lasting_ns;
       i++)
    self->bin_ns = round_ms[i] * TACHO_NS_PER_MS;
  self->rows = g_array_new (FALSE, TRUE, sizeof (Row));
  g_array_set_clear_func (self->rows, clear_row);
  self->stretches = g_array_new (FALSE, FALSE, sizeof (Stretch));
  self->hosts = g_hash_table_new (NULL, NULL);
  self->unusable = g_hash_table_new_full (g_int64_hash, g_int64_equal, g_free, NULL);
  return self;
}

void
tacho_series_free (TachoSeries *self)
{
  g_array_unref (self->rows);
  g_array_unref (self->stretches);
  g_hash_table_unref (self->hosts);
  g_hash_table_unref (self->unusable);
  g_free (self);
}

gint64
tacho_series_get_bin_ns (const TachoSeries *self)
{
  return self->bin_ns;
}

guint
tacho_series_count_subjects (const TachoSeries *self)
{
  return self->rows->len;
}

static void
add_row (TachoSeries *self, const TachoProfile *profile, const TachoRow *source)
{
  guint subject = tacho_subjects_find (self->subjects, profile->dict, source->task);
  gint64 bin = source->bin / (self->bin_ns / profile->bin_ns);
  Cell cell = { profile->extent.first_ns + bin * self->bin_ns, 0 };
  Row *row;

  if (subject >= self->rows->len)
    g_array_set_size (self->rows, subject + 1);
  row = &g_array_index (self->rows, Row, subject);
  if (row->cells == NULL)
    row->cells = g_array_new (FALSE, FALSE, sizeof (Cell));
  if (row->cells->len == 0 ||
      g_array_index (row->cells, Cell, row->cells->len - 1).start_ns != cell.start_ns)
    g_array_append_val (row->cells, cell);
  g_array_index (row->cells, Cell, row->cells->len - 1).weight += (double) source->amount.weight;
  tacho_amount_add (&row->total, source->amount);
}

static void
add_stretches (TachoSeries *self, const TachoProfile *profile, const GArray *spans,
               const char *host)
{
  for (guint i = 0; i < spans->len; i++)
    {
      Stretch stretch = { tacho_span_cut (g_array_index (spans, TachoSpan, i), profile->extent),
                          profile->extent.first_ns, host };

      if (tacho_span_length (stretch.span) > 0)
        g_array_append_val (self->stretches, stretch);
    }
}

static int
compare_stretches (gconstpointer a, gconstpointer b)
{
  gint64 first = ((const Stretch *) a)->span.first_ns,
         second = ((const Stretch *) b)->span.first_ns;

  return (first > second) - (first < second);
}

/* A machine whose capture starts later than the others' was not idle until then. */
static void
add_recorded_time (TachoSeries *self, TachoProfile *profile)
{
  const GPtrArray *readers = tacho_merge_get_readers (profile->merge);
  g_autoptr (GArray) spans = NULL;

  tacho_profile_rewind (profile);
  spans = tacho_merge_dup_spans (profile->merge);
  add_stretches (self, profile, spans, NULL);
  for (guint i = 0; readers->len > 1 && i < readers->len; i++)
    {
      const char *host = g_intern_string (tacho_reader_get_meta (readers->pdata[i], "host"));

      if (host != NULL)
        {
          g_hash_table_add (self->hosts, (gpointer) host);
          add_stretches (self, profile, tacho_reader_get_spans (readers->pdata[i]), host);
        }
    }
  g_array_sort (self->stretches, compare_stretches);
}

static void
mark_losses (TachoSeries *self, TachoProfile *profile)
{
  const gint64 origin_ns = profile->extent.first_ns;
  gint64 start_ns = origin_ns;
  double n_lost = 0, n_kept = 0;
  const TachoEvent *event;

  tacho_merge_choose_stacks (profile->merge, TACHO_STACKS_NONE);
  tacho_profile_rewind (profile);
  do
    {
      event = tacho_merge_next (profile->merge);
      if (event == NULL || event->time_ns - start_ns >= self->bin_ns)
        {
          if (n_lost > MAX_LOST_SHARE * n_kept)
            g_hash_table_add (self->unusable, g_memdup2 (&start_ns, sizeof start_ns));
          n_lost = n_kept = 0;
          start_ns =
              event != NULL ? event->time_ns - (event->time_ns - origin_ns) % self->bin_ns : 0;
        }
      if (event != NULL && event->type == TACHO_EVENT_SAMPLE)
        n_kept += (double) event->sample.count;
      else if (event != NULL && event->type == TACHO_EVENT_LOST &&
               tacho_loss_is_samples (event->lost.reason))
        n_lost += (double) event->lost.count;
    }
  while (event != NULL);
}

/* After the clock is set back, a stretch of time has the samples of both passes through it. */
static void
mark_overlaps (TachoSeries *self, const TachoProfile *profile, const TachoReader *reader)
{
  g_autoptr (GArray) array = tacho_reader_dup_pieces (reader);
  const TachoPiece *pieces = (gconstpointer) array->data;
  guint n_steps = 0;

  for (guint i = 1; i < array->len && n_steps < MAX_CLOCK_STEPS; i++)
    {
      TachoSpan again = { pieces[i].span.first_ns, pieces[i - 1].span.last_ns };

      if (tacho_span_length (again) < LEAST_CLOCK_STEP_NS)
        continue;
      n_steps++;
      for (guint j = 0; j < i; j++)
        {
          TachoSpan both = tacho_span_cut (tacho_span_cut (again, pieces[j].span), profile->extent);

          for (gint64 start_ns =
                   both.first_ns - (both.first_ns - profile->extent.first_ns) % self->bin_ns;
               both.first_ns < both.last_ns && start_ns < both.last_ns; start_ns += self->bin_ns)
            g_hash_table_add (self->unusable, g_memdup2 (&start_ns, sizeof start_ns));
        }
    }
}

static guint32
count_bins (const TachoSeries *self, TachoMerge *merge, TachoSpan range)
{
  g_autoptr (GArray) spans = NULL;
  TachoSpan extent;

  tacho_merge_seek (merge, range);
  spans = tacho_merge_dup_spans (merge);
  if (spans->len == 0)
    return 0;
  extent = (TachoSpan){ g_array_index (spans, TachoSpan, 0).first_ns,
                        g_array_index (spans, TachoSpan, spans->len - 1).last_ns };
  return (guint32) MIN (tacho_span_length (extent) / self->bin_ns + 1, G_MAXINT32);
}

gboolean
tacho_series_add (TachoSeries *self, TachoProfile *profile)
{
  const GPtrArray *readers = tacho_merge_get_readers (profile->merge);

  if (self->bin_ns % profile->bin_ns != 0 || (profile->n_rows > 0 && !profile->is_time))
    return FALSE;
  for (gsize i = 0; i < profile->n_rows; i++)
    add_row (self, profile, &profile->rows[i]);
  add_recorded_time (self, profile);
  for (guint i = 0; i < readers->len; i++)
    mark_overlaps (self, profile, readers->pdata[i]);
  if (profile->lost > 0)
    mark_losses (self, profile);
  return TRUE;
}

TachoProfile *
tacho_series_read (TachoSeries *self, TachoMerge *merge, TachoFilter *filter, GError **error)
{
  const TachoFilterSpec *spec = tacho_filter_get_spec (filter);
  const GPtrArray *readers = tacho_merge_get_readers (merge);
  TachoProfile *profile;

  for (guint i = 0; i < readers->len; i++)
    tacho_reader_require_kinds (readers->pdata[i]);
  tacho_merge_choose_stacks (merge, tacho_filter_spec_need_stacks (spec, TACHO_STACKS_NONE));
  profile = tacho_profile_new (merge, filter, count_bins (self, merge, spec->range),
                               TACHO_PROFILE_NO_IDS | TACHO_PROFILE_LEAVES, error);
  if (profile != NULL && profile->bin_ns == self->bin_ns)
    tacho_series_add (self, profile);
  return profile;
}

gboolean
tacho_series_read_range (TachoSeries *self, TachoMerge *merge, const TachoFilterSpec *spec,
                         TachoSpan range, GError **error)
{
  TachoFilterSpec own = *spec;
  g_autoptr (TachoFilter) filter = NULL;
  g_autoptr (TachoProfile) profile = NULL;

  own.range = range;
  filter = tacho_filter_new (&own, tacho_merge_get_dict (merge), error);
  return filter != NULL && (profile = tacho_series_read (self, merge, filter, error)) != NULL;
}

/* Of Cell, with the time recorded for its weight: the bins of @host that touch @wanted. */
static GArray *
list_bins (const TachoSeries *self, const char *host, TachoSpan wanted)
{
  GArray *bins = g_array_new (FALSE, FALSE, sizeof (Cell));
  gint64 done_ns = wanted.first_ns;

  for (guint i = 0; i < self->stretches->len; i++)
    {
      const Stretch *stretch = &g_array_index (self->stretches, Stretch, i);
      TachoSpan left = tacho_span_cut (stretch->span, (TachoSpan){ done_ns, wanted.last_ns });

      while (stretch->host == host && left.first_ns < left.last_ns)
        {
          Cell bin = { left.first_ns - (left.first_ns - stretch->origin_ns) % self->bin_ns, 0 };

          done_ns = MIN (bin.start_ns + self->bin_ns, left.last_ns);
          if (bins->len == 0 || g_array_index (bins, Cell, bins->len - 1).start_ns != bin.start_ns)
            g_array_append_val (bins, bin);
          g_array_index (bins, Cell, bins->len - 1).weight += (double) (done_ns - left.first_ns);
          left.first_ns = done_ns;
        }
    }
  return bins;
}

static TachoCourse *
make_course (const TachoSeries *self, const Row *row, const GArray *bins)
{
  const guint lasting = (guint) (self->lasting_ns / self->bin_ns);
  const double quantum =
      (double) row->total.weight / (double) MAX (row->total.count, 1) / (double) self->bin_ns;
  const Cell *cell = &g_array_index (row->cells, Cell, 0), *end = cell + row->cells->len;
  g_autofree double *cpus = g_new (double, bins->len);
  g_autofree TachoSpan *spans = g_new (TachoSpan, bins->len);
  guint count = 0;

  for (guint i = 0; i < bins->len; i++)
    {
      const Cell *bin = &g_array_index (bins, Cell, i);

      while (cell < end && cell->start_ns < bin->start_ns)
        cell++;
      if (2 * bin->weight < (double) self->bin_ns ||
          g_hash_table_contains (self->unusable, &bin->start_ns))
        continue;
      cpus[count] = cell < end && cell->start_ns == bin->start_ns ? cell->weight / bin->weight : 0;
      spans[count++] = (TachoSpan){ bin->start_ns, bin->start_ns + self->bin_ns };
    }
  if (count < lasting)
    return NULL;
  return tacho_course_new (&(TachoLoad){ g_steal_pointer (&cpus), count, quantum, lasting,
                                         self->lasting_ns <= FLAT_LASTING_NS },
                           g_steal_pointer (&spans));
}

TachoCourse *
tacho_series_make_course (const TachoSeries *self, guint subject)
{
  /* Long before its first sample and after its last, an idle subject shows nothing more. */
  const gint64 margin_ns = (TACHO_PASSING_LENGTHS + 1) * self->lasting_ns;
  const Row *row = subject < self->rows->len ? &g_array_index (self->rows, Row, subject) : NULL;
  const char *host = g_intern_string (tacho_subjects_get (self->subjects, subject)->host);
  g_autoptr (GArray) bins = NULL;

  if (row == NULL || (double) row->total.weight < TACHO_LEAST_CPUS * (double) self->lasting_ns / 3)
    return NULL;
  bins = list_bins (
      self, g_hash_table_contains (self->hosts, host) ? host : NULL,
      (TachoSpan){ g_array_index (row->cells, Cell, 0).start_ns - margin_ns,
                   g_array_index (row->cells, Cell, row->cells->len - 1).start_ns + margin_ns });
  return make_course (self, row, bins);
}
