/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What surrounds a step: new builds, and the same time on earlier days. */
#include "report/changes/search.h"
#include "report/changes/series.h"

static int
compare_spans (gconstpointer a, gconstpointer b)
{
  gint64 first = ((const TachoSpan *) a)->first_ns, second = ((const TachoSpan *) b)->first_ns;

  return (first > second) - (first < second);
}

/* Sorts them, and makes one of those that overlap. */
static void
join_spans (GArray *spans)
{
  guint count = 0;

  g_array_sort (spans, compare_spans);
  for (guint i = 0; i < spans->len; i++)
    {
      TachoSpan span = g_array_index (spans, TachoSpan, i);
      TachoSpan *last = &g_array_index (spans, TachoSpan, MAX (count, 1) - 1);

      if (count > 0 && span.first_ns <= last->last_ns)
        last->last_ns = MAX (last->last_ns, span.last_ns);
      else
        g_array_index (spans, TachoSpan, count++) = span;
    }
  g_array_set_size (spans, count);
}

static TachoSpan
widen (TachoSpan span, gint64 by_ns)
{
  return (TachoSpan){ span.first_ns - by_ns, span.last_ns + by_ns };
}

static gboolean
holds_time (TachoSpan span, gint64 time_ns)
{
  return time_ns >= span.first_ns && time_ns <= span.last_ns;
}

static void
add_build (TachoCandidate *candidate, const TachoBuild *build)
{
  TachoFinding *finding = &candidate->finding;

  /* The first sample of a build tells the time better than the load does. */
  if (finding->builds->len == 0 && holds_time (finding->doubt, build->time_ns))
    finding->doubt.first_ns = finding->doubt.last_ns = finding->time_ns = build->time_ns;
  g_array_append_val (finding->builds, *build);
}

static GArray *
watch_builds (TachoSearch *self, TachoFilter *filter, const GArray *spans)
{
  const TachoDict *dict = tacho_merge_get_dict (self->merge);
  TachoBuildWatch *watch = tacho_build_watch_new (dict, self->changes->lasting_ns / 6);
  const TachoEvent *event;

  tacho_merge_choose_stacks (self->merge,
                             tacho_filter_spec_need_stacks (&self->spec, TACHO_STACKS_FILES));
  for (guint i = 0; watch != NULL && i < spans->len; i++)
    for (tacho_merge_seek (self->merge, g_array_index (spans, TachoSpan, i));
         (event = tacho_merge_next (self->merge)) != NULL;)
      if (tacho_event_is_sampled (event) && tacho_filter_accepts (event, filter))
        tacho_build_watch_add (
            watch, tacho_subjects_find (self->changes->subjects, dict, event->task), event);
  return tacho_build_watch_finish (watch);
}

gboolean
tacho_search_find_builds (TachoSearch *self, GError **error)
{
  const gint64 lasting_ns = self->changes->lasting_ns;
  g_autoptr (GArray) spans = g_array_new (FALSE, FALSE, sizeof (TachoSpan));
  g_autoptr (GArray) builds = NULL;
  g_autoptr (TachoFilter) filter = NULL;
  TachoFilterSpec spec = self->spec;

  spec.range = TACHO_ALL_TIME;
  if ((filter = tacho_filter_new (&spec, tacho_merge_get_dict (self->merge), error)) == NULL)
    return FALSE;
  for (guint n = 0; n < self->candidates->len; n++)
    {
      TachoCandidate *candidate = &g_array_index (self->candidates, TachoCandidate, n);
      TachoSpan span = widen (candidate->finding.doubt, lasting_ns / 2);

      if (candidate->kind != TACHO_STEP_FAINT)
        g_array_append_val (spans, span);
    }
  join_spans (spans);
  builds = watch_builds (self, filter, spans);
  for (guint n = 0; n < self->candidates->len; n++)
    {
      TachoCandidate *candidate = &g_array_index (self->candidates, TachoCandidate, n);
      const TachoSpan near = widen (candidate->finding.doubt, lasting_ns / 4);

      for (guint i = 0; i < builds->len; i++)
        if (g_array_index (builds, TachoBuild, i).group == candidate->subject &&
            holds_time (near, g_array_index (builds, TachoBuild, i).time_ns))
          add_build (candidate, &g_array_index (builds, TachoBuild, i));
    }
  return TRUE;
}

/* Monday is not like Sunday. So the week before is asked too, and where that is missing, Friday. */
static gboolean
needs_day (const TachoCandidate *candidate, int days)
{
  return candidate->kind == TACHO_STEP_LASTING && candidate->finding.builds->len == 0 &&
         !tacho_rhythm_recurs (&candidate->rhythm) && !(candidate->days_compared >> days & 1) &&
         (days != 3 || !(candidate->days_compared >> 7 & 1));
}

static void
compare_day (TachoCandidate *candidate, const TachoSeries *series, int days)
{
  g_autoptr (TachoCourse) course = tacho_series_make_course (series, candidate->subject);

  /* So little of that day is read that the ends of a job can look like anything. */
  candidate->rhythm.may_pass = TRUE;
  if (course != NULL && tacho_rhythm_compare (&candidate->rhythm, course, -days))
    candidate->days_compared |= 1U << days;
}

gboolean
tacho_search_look_back (TachoSearch *self, int days, TachoFetchFunc fetch, gpointer data,
                        GError **error)
{
  const gint64 lasting_ns = self->changes->lasting_ns;
  g_autoptr (TachoSeries) series = tacho_series_new (self->changes->subjects, lasting_ns);
  g_autoptr (GArray) spans = g_array_new (FALSE, FALSE, sizeof (TachoSpan));

  for (guint n = 0; n < self->candidates->len; n++)
    {
      TachoCandidate *candidate = &g_array_index (self->candidates, TachoCandidate, n);
      TachoSpan span = tacho_rhythm_get_span (&candidate->rhythm, -days, lasting_ns);

      if (needs_day (candidate, days) && span.first_ns > 0)
        g_array_append_val (spans, span);
    }
  join_spans (spans);
  for (guint i = 0; i < spans->len; i++)
    {
      TachoSpan span = g_array_index (spans, TachoSpan, i);
      TachoMerge *merge = fetch != NULL ? fetch (span, data, error) : self->merge;

      if (merge == NULL || !tacho_series_read_range (series, merge, &self->spec, span, error))
        return FALSE;
    }
  for (guint n = 0; n < self->candidates->len; n++)
    {
      TachoCandidate *candidate = &g_array_index (self->candidates, TachoCandidate, n);

      if (needs_day (candidate, days))
        compare_day (candidate, series, days);
    }
  return TRUE;
}
