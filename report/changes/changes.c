/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/changes/changes.h"

#include "report/changes/search.h"
#include "report/changes/series.h"

#define LONGEST_LASTING_NS (3600 * TACHO_NS_PER_SECOND)

static gint64
choose_lasting (TachoMerge *merge, TachoSpan range)
{
  g_autoptr (GArray) spans = NULL;
  gint64 recorded_ns = 0;

  tacho_merge_seek (merge, range);
  spans = tacho_merge_dup_spans (merge);
  for (guint i = 0; i < spans->len; i++)
    recorded_ns += MIN (tacho_span_length (g_array_index (spans, TachoSpan, i)),
                        TACHO_PASSING_LENGTHS * LONGEST_LASTING_NS);
  return recorded_ns < TACHO_CHANGES_LEAST_NS
             ? 0
             : MIN (recorded_ns / TACHO_PASSING_LENGTHS, LONGEST_LASTING_NS);
}

static TachoSpan
keep_whole_seconds (TachoSpan span)
{
  gint64 first = (span.first_ns + TACHO_NS_PER_SECOND - 1) / TACHO_NS_PER_SECOND;
  gint64 last = span.last_ns / TACHO_NS_PER_SECOND;

  return (TachoSpan){ first * TACHO_NS_PER_SECOND, last * TACHO_NS_PER_SECOND };
}

/* Where the bins make no whole second, it takes the nearest one away from the step. */
static TachoSpan
find_shown (const TachoCourse *course, const TachoStep *step, guint side)
{
  TachoSpan span = keep_whole_seconds (tacho_course_get_span (course, step->shown[side]));

  if (side == 0)
    span.first_ns = MIN (span.first_ns, span.last_ns - TACHO_NS_PER_SECOND);
  else
    span.last_ns = MAX (span.last_ns, span.first_ns + TACHO_NS_PER_SECOND);
  return span;
}

static TachoCandidate
make_candidate (const TachoSearch *self, guint subject, const TachoCourse *course,
                const TachoStep *step)
{
  const TachoBins around = { step->doubt.first - 1, step->doubt.end + 1 };
  TachoCandidate candidate = {
    .finding = {
      .subject = tacho_subjects_get (self->changes->subjects, subject),
      .time_ns = course->spans[step->bin].first_ns,
      .doubt = tacho_course_get_span (course, around),
      .between = tacho_course_get_span (course, step->between),
      .kept_ns = (step->edge.room.end - step->bin) * self->changes->bin_ns,
      .is_latest = step->edge.room.end + course->load.lasting / 2 >= course->load.n_bins,
      .shown = { find_shown (course, step, 0), find_shown (course, step, 1) },
      .daily_factor = step->daily_factor,
      .builds = g_array_new (FALSE, FALSE, sizeof (TachoBuild)),
    },
    .subject = subject,
    .rhythm = tacho_rhythm_start (course, step),
  };

  candidate.spans_gap = tacho_span_length (candidate.finding.doubt) -
                            (around.end - around.first) * self->changes->bin_ns >
                        self->changes->lasting_ns / 2;
  return candidate;
}

static void
add_candidates (TachoSearch *self, guint subject, const TachoCourse *course, const GArray *steps,
                TachoStepKind kind)
{
  for (guint i = 0; i < steps->len; i++)
    {
      TachoCandidate candidate =
          make_candidate (self, subject, course, &g_array_index (steps, TachoStep, i));

      candidate.kind = kind;
      for (int days = 1; days <= TACHO_MOST_DAYS_AWAY; days++)
        {
          candidate.days_compared |= (guint) tacho_rhythm_compare (&candidate.rhythm, course, -days)
                                     << days;
          tacho_rhythm_compare (&candidate.rhythm, course, days);
        }
      if (kind == TACHO_STEP_PASSING || tacho_search_covers (self, &candidate))
        g_array_append_val (self->candidates, candidate);
      else
        tacho_finding_clear (&candidate.finding);
    }
}

static gboolean
add_own_range (TachoSearch *self, TachoSeries *series, TachoFilter *filter, GError **error)
{
  TachoChanges *changes = self->changes;

  if (changes->profile == NULL || !tacho_series_add (series, changes->profile))
    changes->profile = changes->own_profile =
        tacho_series_read (series, self->merge, filter, error);
  return changes->profile != NULL;
}

static gboolean
find_candidates (TachoSearch *self, TachoFilter *filter, GError **error)
{
  TachoChanges *changes = self->changes;
  const TachoSpan range = self->spec.range;
  const gint64 lasting_ns = changes->lasting_ns;
  g_autoptr (TachoSeries) series = tacho_series_new (changes->subjects, lasting_ns);

  changes->bin_ns = tacho_series_get_bin_ns (series);
  if ((range.first_ns > 0 &&
       !tacho_series_read_range (series, self->merge, &self->spec,
                                 (TachoSpan){ range.first_ns - 2 * lasting_ns, range.first_ns },
                                 error)) ||
      !add_own_range (self, series, filter, error) ||
      (range.last_ns < G_MAXINT64 - TACHO_CHANGES_AFTER_NS &&
       !tacho_series_read_range (
           series, self->merge, &self->spec,
           (TachoSpan){ range.last_ns, range.last_ns + TACHO_PASSING_LENGTHS * lasting_ns },
           error)))
    return FALSE;
  for (guint subject = 0; subject < tacho_series_count_subjects (series); subject++)
    {
      g_autoptr (TachoCourse) course = tacho_series_make_course (series, subject);

      if (course == NULL)
        continue;
      add_candidates (self, subject, course, course->steps->passing, TACHO_STEP_PASSING);
      add_candidates (self, subject, course, course->steps->lasting, TACHO_STEP_LASTING);
      add_candidates (self, subject, course, course->steps->faint, TACHO_STEP_FAINT);
    }
  return TRUE;
}

static void
clear_candidate (gpointer candidate)
{
  tacho_finding_clear (&((TachoCandidate *) candidate)->finding);
}

TachoChanges *
tacho_changes_find (TachoMerge *merge, TachoFilter *filter, TachoProfile *profile,
                    TachoFetchFunc fetch, gpointer data, GError **error)
{
  g_autoptr (TachoChanges) self = g_new0 (TachoChanges, 1);
  g_autoptr (GArray) candidates = g_array_new (FALSE, FALSE, sizeof (TachoCandidate));
  TachoSearch search = { self, merge, *tacho_filter_get_spec (filter), candidates };
  gboolean is_found;

  self->profile = profile;
  self->subjects = tacho_subjects_new ();
  self->findings = g_array_new (FALSE, FALSE, sizeof (TachoFinding));
  g_array_set_clear_func (self->findings, (GDestroyNotify) tacho_finding_clear);
  g_array_set_clear_func (candidates, clear_candidate);
  self->lasting_ns = choose_lasting (merge, search.spec.range);
  if (self->lasting_ns == 0)
    {
      if (profile == NULL)
        self->profile = self->own_profile =
            tacho_profile_new (merge, filter, 0, TACHO_PROFILE_NO_TASKS, error);
      return self->profile != NULL ? g_steal_pointer (&self) : NULL;
    }
  is_found = find_candidates (&search, filter, error) &&
             tacho_search_find_builds (&search, error) &&
             tacho_search_ask_stacks (&search, error) &&
             tacho_search_look_back (&search, 1, fetch, data, error) &&
             tacho_search_look_back (&search, 7, fetch, data, error) &&
             tacho_search_look_back (&search, 3, fetch, data, error);
  tacho_merge_choose_stacks (merge, TACHO_STACKS_WHOLE);
  if (!is_found)
    return NULL;
  self->has_several_hosts = tacho_subjects_have_several_hosts (self->subjects);
  return tacho_search_conclude (&search, error) ? g_steal_pointer (&self) : NULL;
}

void
tacho_changes_free (TachoChanges *self)
{
  g_clear_pointer (&self->own_profile, tacho_profile_free);
  g_array_unref (self->findings);
  tacho_subjects_free (self->subjects);
  g_free (self);
}
