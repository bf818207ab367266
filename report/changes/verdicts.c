/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Decides which steps are findings. */
#include "report/changes/search.h"

#include <math.h>

/* The times that are compared must show the step too, though they are shorter than what found it.
 */
#define LEAST_SHOWN_CHANGE (0.8 * TACHO_LEAST_CHANGE)

/* Each question to the stacks reads an hour or two of them again. These are for a day. */
#define FAINT_QUESTIONS 4
#define PASSING_QUESTIONS 4

#define CANDIDATE(self, i) (&g_array_index ((self)->candidates, TachoCandidate, i))

static gboolean
explain (const TachoSearch *self, TachoCandidate *candidate, GError **error)
{
  if (candidate->is_explained)
    return TRUE;
  candidate->is_explained = TRUE;
  return tacho_finding_explain (&candidate->finding, self->merge, &self->spec,
                                self->changes->bin_ns, error);
}

static double
get_weight (const TachoCandidate *candidate)
{
  const TachoEdge *edge = &candidate->rhythm.edge;

  return candidate->kind == TACHO_STEP_FAINT ? edge->score : fabs (tacho_edge_get_size (edge));
}

static int
compare_weights (gconstpointer a, gconstpointer b)
{
  double first = get_weight (*(TachoCandidate *const *) a),
         second = get_weight (*(TachoCandidate *const *) b);

  return (first < second) - (first > second);
}

/* Of a pair, it lists the first, unless the subject is idle on one side of it. */
static GPtrArray *
list_heaviest (const TachoSearch *self, TachoStepKind kind, guint for_a_day)
{
  const gint64 days =
      tacho_profile_get_recorded_ns (self->changes->profile) / (24 * self->changes->lasting_ns);
  GPtrArray *list = g_ptr_array_new ();

  for (guint i = 0; i < self->candidates->len;
       i += 1 + (CANDIDATE (self, i)->kind == TACHO_STEP_PASSING))
    if (CANDIDATE (self, i)->kind == kind &&
        MIN (CANDIDATE (self, i)->rhythm.edge.from, CANDIDATE (self, i)->rhythm.edge.to) >
            TACHO_LEAST_CPUS)
      g_ptr_array_add (list, CANDIDATE (self, i));
  g_ptr_array_sort (list, compare_weights);
  g_ptr_array_set_size (list, (int) MIN (list->len, for_a_day * MAX (days, 1)));
  return list;
}

/* A regression in the afternoon and the evening's fall in load look like the two ends of a job. But
 * then the profile changes at only one of them. */
static gboolean
test_pair (TachoSearch *self, TachoCandidate *pair, GError **error)
{
  const TachoSpan stretch = { pair[0].finding.time_ns, pair[1].finding.time_ns };

  if (!explain (self, &pair[0], error) || !explain (self, &pair[1], error))
    return FALSE;
  for (guint end = 0; end < 2; end++)
    if (tacho_cause_has_culprit (&pair[end].finding.cause) &&
        pair[!end].finding.cause.kind == TACHO_CAUSE_LOAD)
      {
        for (guint i = 0; i < self->candidates->len; i++)
          if (CANDIDATE (self, i)->subject == pair->subject &&
              CANDIDATE (self, i)->kind == TACHO_STEP_LASTING &&
              CANDIDATE (self, i)->finding.between.first_ns <= stretch.first_ns &&
              CANDIDATE (self, i)->finding.between.last_ns >= stretch.last_ns)
            CANDIDATE (self, i)->kind = TACHO_STEP_VOID;
        pair[0].kind = pair[1].kind = TACHO_STEP_LASTING;
      }
  return TRUE;
}

static gboolean
has_large_culprit (const TachoFinding *finding)
{
  const TachoCulprit *culprit = &finding->cause.culprits[0];

  return tacho_cause_has_culprit (&finding->cause) &&
         fabs (culprit->cpus[1] - culprit->cpus[0] * finding->cause.load) >
             TACHO_LEAST_CHANGE * MIN (finding->cpus[0], finding->cpus[1]);
}

static gboolean
is_found_already (const TachoSearch *self, const TachoCandidate *faint)
{
  for (guint i = 0; i < self->candidates->len; i++)
    if (CANDIDATE (self, i)->subject == faint->subject &&
        CANDIDATE (self, i)->kind != TACHO_STEP_FAINT &&
        ABS (CANDIDATE (self, i)->finding.time_ns - faint->finding.time_ns) <
            self->changes->lasting_ns)
      return TRUE;
  return FALSE;
}

/* A function's share is far steadier than the load. It must also differ well before and after the
 * step, or that was one end of a small job. */
static gboolean
test_faint (TachoSearch *self, TachoCandidate *candidate, GError **error)
{
  const TachoFinding *near = &candidate->finding;
  const TachoSpan all = self->changes->profile->extent;
  const gint64 reach_ns = TACHO_PASSING_LENGTHS * self->changes->lasting_ns;
  TachoFinding far = { .subject = near->subject };
  gint64 back_ns, forth_ns;
  gboolean is_read;

  if (!explain (self, candidate, error))
    return FALSE;
  if (!has_large_culprit (near) || is_found_already (self, candidate))
    return TRUE;
  back_ns = CLAMP (near->shown[0].first_ns - all.first_ns, 0, reach_ns);
  forth_ns = CLAMP (all.last_ns - near->shown[1].last_ns, 0, reach_ns);
  far.shown[0] = (TachoSpan){ near->shown[0].first_ns - back_ns, near->shown[0].last_ns - back_ns };
  far.shown[1] =
      (TachoSpan){ near->shown[1].first_ns + forth_ns, near->shown[1].last_ns + forth_ns };
  is_read = tacho_finding_explain (&far, self->merge, &self->spec, self->changes->bin_ns, error);
  for (guint i = 0; tacho_cause_has_culprit (&far.cause) && i < far.cause.n_culprits; i++)
    if (g_str_equal (far.cause.culprits[i].name, near->cause.culprits[0].name))
      candidate->kind = TACHO_STEP_LASTING;
  tacho_finding_clear (&far);
  return is_read;
}

gboolean
tacho_search_ask_stacks (TachoSearch *self, GError **error)
{
  g_autoptr (GPtrArray) pairs = list_heaviest (self, TACHO_STEP_PASSING, PASSING_QUESTIONS);
  g_autoptr (GPtrArray) faint = list_heaviest (self, TACHO_STEP_FAINT, FAINT_QUESTIONS);

  tacho_merge_choose_stacks (self->merge, TACHO_STACKS_WHOLE);
  for (guint i = 0; i < pairs->len; i++)
    if (!test_pair (self, pairs->pdata[i], error))
      return FALSE;
  for (guint i = 0; i < faint->len; i++)
    if (!test_faint (self, faint->pdata[i], error))
      return FALSE;
  return TRUE;
}

/* A new build outweighs all else: a release at the same hour each day, or one that is taken back.
 */
static void
choose (TachoSearch *self)
{
  TachoCandidate *start = NULL;

  for (guint n = 0; n < self->candidates->len; n++)
    {
      TachoCandidate *candidate = &g_array_index (self->candidates, TachoCandidate, n);

      if (candidate->kind == TACHO_STEP_LASTING && tacho_search_covers (self, candidate))
        {
          candidate->is_chosen =
              candidate->finding.builds->len > 0 || !tacho_rhythm_recurs (&candidate->rhythm);
          self->changes->n_recurring += !candidate->is_chosen;
        }
      else if (candidate->kind != TACHO_STEP_PASSING)
        continue;
      else if (start == NULL)
        start = candidate;
      else
        {
          gboolean was_taken_back =
              start->finding.builds->len > 0 && candidate->finding.builds->len > 0;

          start->is_chosen = was_taken_back && tacho_search_covers (self, start);
          candidate->is_chosen = was_taken_back && tacho_search_covers (self, candidate);
          self->changes->n_passing += !was_taken_back && tacho_search_covers (self, start);
          start = NULL;
        }
    }
}

/* Across a long gap, and over a slow rise, the load changes by itself. */
static gboolean
is_borne_out (const TachoCandidate *candidate)
{
  const TachoFinding *finding = &candidate->finding;
  const TachoRhythm *rhythm = &candidate->rhythm;
  gboolean is_weak = candidate->spans_gap || !rhythm->edge.is_abrupt;
  double before = finding->cpus[0] * finding->daily_factor, after = finding->cpus[1];
  double change = copysign (1, tacho_edge_get_size (&rhythm->edge)) * (after - before);

  return change > LEAST_SHOWN_CHANGE * MIN (before, after) &&
         (!is_weak || finding->builds->len > 0 || tacho_cause_has_culprit (&finding->cause));
}

static int
compare_sizes (gconstpointer a, gconstpointer b)
{
  double first = fabs (tacho_edge_get_size (&((const TachoCandidate *) a)->rhythm.edge));
  double second = fabs (tacho_edge_get_size (&((const TachoCandidate *) b)->rhythm.edge));

  return (first < second) - (first > second);
}

static int
compare_times (gconstpointer a, gconstpointer b)
{
  gint64 first = ((const TachoFinding *) a)->time_ns, second = ((const TachoFinding *) b)->time_ns;

  return (first > second) - (first < second);
}

gboolean
tacho_search_conclude (TachoSearch *self, GError **error)
{
  GArray *findings = self->changes->findings;

  choose (self);
  g_array_sort (self->candidates, compare_sizes);
  for (guint n = 0; n < self->candidates->len; n++)
    {
      TachoCandidate *candidate = &g_array_index (self->candidates, TachoCandidate, n);

      if (!candidate->is_chosen)
        continue;
      if (findings->len == TACHO_MAX_FINDINGS)
        self->changes->n_smaller++;
      else if (!explain (self, candidate, error))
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
