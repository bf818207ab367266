/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/changes/rhythm.h"

#include "base/clock.h"

#include <math.h>

#define DAY_NS (86400 * TACHO_NS_PER_SECOND)

/* In median distances between the days: about four standard deviations. */
#define STANDS_OUT 6

/* Whether another step within a day takes the load back by about the same factor. */
static gboolean
is_undone (const TachoCourse *course, const TachoStep *step)
{
  const GArray *steps = course->steps->lasting;

  for (guint i = 0; i < steps->len; i++)
    {
      const TachoStep *other = &g_array_index (steps, TachoStep, i);
      double ratio =
          log (other->edge.from / other->edge.to) / log (step->edge.to / step->edge.from);

      if (ratio > 0.75 && ratio < 1.33 &&
          ABS (course->spans[other->bin].first_ns - course->spans[step->bin].first_ns) < DAY_NS)
        return TRUE;
    }
  return FALSE;
}

TachoRhythm
tacho_rhythm_start (const TachoCourse *course, const TachoStep *step)
{
  const guint reach = TACHO_PASSING_LENGTHS * course->load.lasting;

  return (TachoRhythm){
    step->edge,
    { tacho_course_get_span (course, step->edge.before),
      tacho_course_get_span (course, step->edge.after) },
    .is_undone = is_undone (course, step),
    .may_pass = step->bin < reach || step->bin + reach > course->load.n_bins,
  };
}

TachoSpan
tacho_rhythm_get_span (const TachoRhythm *self, int days, gint64 lasting_ns)
{
  return (TachoSpan){ self->fitted[0].last_ns + days * DAY_NS - 2 * lasting_ns,
                      self->fitted[1].first_ns + days * DAY_NS + 2 * lasting_ns };
}

static TachoBins
find_bins (const TachoCourse *course, TachoSpan span, int days)
{
  return (TachoBins){ tacho_course_find_bin (course, span.first_ns + days * DAY_NS),
                      tacho_course_find_bin (course, span.last_ns + days * DAY_NS) };
}

static double
measure_unlikeness (const TachoRhythm *self, const TachoEdge *other)
{
  double ratio = tacho_edge_get_size (other) / tacho_edge_get_size (&self->edge);

  return ratio > 0 ? fabs (log2 (ratio)) : INFINITY;
}

/* Timers have random delays, jobs take varying times, and clocks change by an hour. */
static void
prefer_near_step (const TachoRhythm *self, const GArray *steps, TachoBins place, guint slack,
                  TachoEdge *likest)
{
  for (guint i = 0; i < steps->len; i++)
    {
      const TachoEdge *edge = &g_array_index (steps, TachoStep, i).edge;

      if (edge->after.first + slack >= place.first && edge->before.end <= place.end + slack &&
          measure_unlikeness (self, edge) < measure_unlikeness (self, likest))
        *likest = *edge;
    }
}

gboolean
tacho_rhythm_compare (TachoRhythm *self, const TachoCourse *course, int days)
{
  const guint slack = course->load.lasting * 5 / 4;
  const double half = fabs (tacho_edge_get_size (&self->edge)) / 2;
  TachoEdge other = { .before = find_bins (course, self->fitted[0], days),
                      .after = find_bins (course, self->fitted[1], days) };
  const TachoBins place = { other.before.end, other.after.first };

  if (other.before.first == other.before.end || other.after.first == other.after.end)
    return FALSE;
  self->n_days++;

  /* A steep but smooth rise may have counted as a step on one day and not on another. */
  if (course->factors == NULL)
    tacho_edge_measure (&other, &course->load, course->steps->left_out);
  prefer_near_step (self, course->steps->lasting, place, slack, &other);
  if (self->may_pass)
    prefer_near_step (self, course->steps->passing, place, slack, &other);
  if (measure_unlikeness (self, &other) <= 1)
    {
      self->like_sizes[self->n_like++] = fabs (tacho_edge_get_size (&other));
      if (fabs (other.from - self->edge.from) < half && fabs (other.to - self->edge.to) < half)
        {
          self->has_twin = TRUE;
          self->is_weekly |= abs (days) == 7;
        }
    }
  return TRUE;
}

/* A true change can fall on the very time of a daily one. */
static gboolean
stands_out (const TachoRhythm *self)
{
  double sizes[G_N_ELEMENTS (self->like_sizes)], usual;

  memcpy (sizes, self->like_sizes, sizeof sizes);
  usual = tacho_find_median (sizes, self->n_like);
  for (guint i = 0; i < self->n_like; i++)
    sizes[i] = fabs (sizes[i] - usual);
  return fabs (tacho_edge_get_size (&self->edge)) - usual >
         MAX (STANDS_OUT * tacho_find_median (sizes, self->n_like),
              MAX (usual / 2, TACHO_LEAST_CHANGE * MAX (self->edge.from, self->edge.to)));
}

/* Two true steps a day apart look alike, but the second starts where the first ended. */
gboolean
tacho_rhythm_recurs (const TachoRhythm *self)
{
  if (self->is_weekly || self->n_like >= 3)
    return self->is_weekly || !stands_out (self);
  return (self->n_like + self->is_undone >= 2 || self->has_twin) &&
         3 * self->n_like >= self->n_days;
}
