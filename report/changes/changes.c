/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/changes/changes.h"

#include "report/changes/rhythm.h"
#include "report/changes/series.h"

#include <math.h>

#define LONGEST_LASTING_NS (3600 * TACHO_NS_PER_SECOND)

/* The times that are compared must show the step too, though they are shorter than what found it.
 */
#define LEAST_SHOWN_CHANGE (0.8 * TACHO_LEAST_CHANGE)

/* A step that may be a finding. */
typedef struct
{
  TachoFinding finding;
  guint subject;
  TachoRhythm rhythm;
  guint days_compared; /* a bit for each number of days earlier */
  gboolean is_passing; /* then it is one of a pair, which are neighbours in the list */
  gboolean spans_gap;
  gboolean is_chosen;
} Candidate;

typedef struct
{
  TachoChanges *changes;
  TachoMerge *merge;
  TachoFilterSpec spec; /* its members are borrowed */
  GArray *candidates;
} Search;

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

static Candidate
make_candidate (const Search *self, guint subject, const TachoCourse *course, const TachoStep *step)
{
  const TachoBins around = { step->doubt.first - 1, step->doubt.end + 1 };
  Candidate candidate = {
    .finding = {
      .subject = tacho_subjects_get (self->changes->subjects, subject),
      .time_ns = course->spans[step->bin].first_ns,
      .doubt = tacho_course_get_span (course, around),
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

static gboolean
is_in_range (const Search *self, const Candidate *candidate)
{
  return candidate->finding.time_ns >= self->spec.range.first_ns &&
         candidate->finding.time_ns < self->spec.range.last_ns;
}

static void
add_candidates (Search *self, guint subject, const TachoCourse *course)
{
  const TachoSteps *steps = course->steps;

  for (guint i = 0; i < steps->passing->len; i++)
    {
      Candidate candidate =
          make_candidate (self, subject, course, &g_array_index (steps->passing, TachoStep, i));

      candidate.is_passing = TRUE;
      g_array_append_val (self->candidates, candidate);
    }
  for (guint i = 0; i < steps->lasting->len; i++)
    {
      Candidate candidate =
          make_candidate (self, subject, course, &g_array_index (steps->lasting, TachoStep, i));

      for (int days = 1; days <= TACHO_MOST_DAYS_AWAY; days++)
        {
          candidate.days_compared |= (guint) tacho_rhythm_compare (&candidate.rhythm, course, -days)
                                     << days;
          tacho_rhythm_compare (&candidate.rhythm, course, days);
        }
      if (is_in_range (self, &candidate))
        g_array_append_val (self->candidates, candidate);
      else
        tacho_finding_clear (&candidate.finding);
    }
}

static gboolean
find_candidates (Search *self, TachoFilter *filter, GError **error)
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
      (changes->profile = tacho_series_read (series, self->merge, filter, error)) == NULL ||
      (range.last_ns < G_MAXINT64 - TACHO_CHANGES_AFTER_NS &&
       !tacho_series_read_range (
           series, self->merge, &self->spec,
           (TachoSpan){ range.last_ns, range.last_ns + TACHO_PASSING_LENGTHS * lasting_ns },
           error)))
    return FALSE;
  for (guint subject = 0; subject < tacho_series_count_subjects (series); subject++)
    {
      g_autoptr (TachoCourse) course = tacho_series_make_course (series, subject);

      if (course != NULL)
        add_candidates (self, subject, course);
    }
  return TRUE;
}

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
add_build (Candidate *candidate, const TachoBuild *build)
{
  TachoFinding *finding = &candidate->finding;

  /* The first sample of a build tells the time better than the load does. */
  if (finding->builds->len == 0 && holds_time (finding->doubt, build->time_ns))
    finding->doubt.first_ns = finding->doubt.last_ns = finding->time_ns = build->time_ns;
  g_array_append_val (finding->builds, *build);
}

static GArray *
watch_builds (Search *self, TachoFilter *filter, const GArray *spans)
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

static gboolean
find_builds (Search *self, GError **error)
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
      Candidate *candidate = &g_array_index (self->candidates, Candidate, n);
      TachoSpan span = widen (candidate->finding.doubt, lasting_ns / 2);

      g_array_append_val (spans, span);
    }
  join_spans (spans);
  builds = watch_builds (self, filter, spans);
  for (guint n = 0; n < self->candidates->len; n++)
    {
      Candidate *candidate = &g_array_index (self->candidates, Candidate, n);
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
needs_day (const Candidate *candidate, int days)
{
  return !candidate->is_passing && candidate->finding.builds->len == 0 &&
         !tacho_rhythm_recurs (&candidate->rhythm) && !(candidate->days_compared >> days & 1) &&
         (days != 3 || !(candidate->days_compared >> 7 & 1));
}

static void
compare_day (Candidate *candidate, const TachoSeries *series, int days)
{
  g_autoptr (TachoCourse) course = tacho_series_make_course (series, candidate->subject);

  /* So little of that day is read that the ends of a job can look like anything. */
  candidate->rhythm.may_pass = TRUE;
  if (course != NULL && tacho_rhythm_compare (&candidate->rhythm, course, -days))
    candidate->days_compared |= 1U << days;
}

static gboolean
look_back (Search *self, int days, TachoFetchFunc fetch, gpointer data, GError **error)
{
  const gint64 lasting_ns = self->changes->lasting_ns;
  g_autoptr (TachoSeries) series = tacho_series_new (self->changes->subjects, lasting_ns);
  g_autoptr (GArray) spans = g_array_new (FALSE, FALSE, sizeof (TachoSpan));

  for (guint n = 0; n < self->candidates->len; n++)
    {
      Candidate *candidate = &g_array_index (self->candidates, Candidate, n);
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
      Candidate *candidate = &g_array_index (self->candidates, Candidate, n);

      if (needs_day (candidate, days))
        compare_day (candidate, series, days);
    }
  return TRUE;
}

/* A new build outweighs all else: a release at the same hour each day, or one that is taken back.
 */
static void
choose (Search *self)
{
  Candidate *start = NULL;

  for (guint n = 0; n < self->candidates->len; n++)
    {
      Candidate *candidate = &g_array_index (self->candidates, Candidate, n);

      if (!candidate->is_passing)
        {
          candidate->is_chosen =
              candidate->finding.builds->len > 0 || !tacho_rhythm_recurs (&candidate->rhythm);
          self->changes->n_recurring += !candidate->is_chosen;
        }
      else if (start == NULL)
        start = candidate;
      else
        {
          gboolean was_taken_back =
              start->finding.builds->len > 0 && candidate->finding.builds->len > 0;

          start->is_chosen = was_taken_back && is_in_range (self, start);
          candidate->is_chosen = was_taken_back && is_in_range (self, candidate);
          self->changes->n_passing += !was_taken_back && is_in_range (self, start);
          start = NULL;
        }
    }
}

/* Across a long gap, and over a slow rise, the load changes by itself. */
static gboolean
is_borne_out (const Candidate *candidate)
{
  const TachoFinding *finding = &candidate->finding;
  const TachoRhythm *rhythm = &candidate->rhythm;
  gboolean is_weak = candidate->spans_gap || !rhythm->edge.is_abrupt;
  double before = finding->cpus[0] * finding->daily_factor, after = finding->cpus[1];
  double change = copysign (1, tacho_edge_get_size (&rhythm->edge)) * (after - before);

  return change > LEAST_SHOWN_CHANGE * MIN (before, after) &&
         (!is_weak || finding->builds->len > 0 || finding->cause.kind == TACHO_CAUSE_PROFILE ||
          finding->cause.kind == TACHO_CAUSE_BOTH);
}

static int
compare_sizes (gconstpointer a, gconstpointer b)
{
  double first = fabs (tacho_edge_get_size (&((const Candidate *) a)->rhythm.edge));
  double second = fabs (tacho_edge_get_size (&((const Candidate *) b)->rhythm.edge));

  return (first < second) - (first > second);
}

static int
compare_times (gconstpointer a, gconstpointer b)
{
  gint64 first = ((const TachoFinding *) a)->time_ns, second = ((const TachoFinding *) b)->time_ns;

  return (first > second) - (first < second);
}

static gboolean
explain (Search *self, GError **error)
{
  GArray *findings = self->changes->findings;

  g_array_sort (self->candidates, compare_sizes);
  for (guint n = 0; n < self->candidates->len; n++)
    {
      Candidate *candidate = &g_array_index (self->candidates, Candidate, n);

      if (!candidate->is_chosen)
        continue;
      if (findings->len == TACHO_MAX_FINDINGS)
        self->changes->n_smaller++;
      else if (!tacho_finding_explain (&candidate->finding, self->merge, &self->spec,
                                       self->changes->bin_ns, error))
        return FALSE;
      else if (is_borne_out (candidate))
        {
          g_array_append_val (findings, candidate->finding);
          candidate->finding = (TachoFinding){ 0 };
        }
    }
  g_array_sort (findings, compare_times);
  return TRUE;
}

static void
clear_candidate (gpointer candidate)
{
  tacho_finding_clear (&((Candidate *) candidate)->finding);
}

TachoChanges *
tacho_changes_find (TachoMerge *merge, TachoFilter *filter, TachoFetchFunc fetch, gpointer data,
                    GError **error)
{
  g_autoptr (TachoChanges) self = g_new0 (TachoChanges, 1);
  g_autoptr (GArray) candidates = g_array_new (FALSE, FALSE, sizeof (Candidate));
  Search search = { self, merge, *tacho_filter_get_spec (filter), candidates };
  gboolean is_found;

  self->subjects = tacho_subjects_new ();
  self->findings = g_array_new (FALSE, FALSE, sizeof (TachoFinding));
  g_array_set_clear_func (self->findings, (GDestroyNotify) tacho_finding_clear);
  g_array_set_clear_func (candidates, clear_candidate);
  self->lasting_ns = choose_lasting (merge, search.spec.range);
  if (self->lasting_ns == 0)
    {
      self->profile = tacho_profile_new (merge, filter, 0, TACHO_PROFILE_NO_TASKS, error);
      return self->profile != NULL ? g_steal_pointer (&self) : NULL;
    }
  is_found = find_candidates (&search, filter, error) && find_builds (&search, error) &&
             look_back (&search, 1, fetch, data, error) &&
             look_back (&search, 7, fetch, data, error) &&
             look_back (&search, 3, fetch, data, error);
  tacho_merge_choose_stacks (merge, TACHO_STACKS_WHOLE);
  if (!is_found)
    return NULL;
  choose (&search);
  self->has_several_hosts = tacho_subjects_have_several_hosts (self->subjects);
  return explain (&search, error) ? g_steal_pointer (&self) : NULL;
}

void
tacho_changes_free (TachoChanges *self)
{
  g_clear_pointer (&self->profile, tacho_profile_free);
  g_array_unref (self->findings);
  tacho_subjects_free (self->subjects);
  g_free (self);
}
