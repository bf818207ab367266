/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/changes/course.h"

#include "base/clock.h"
#include "report/changes/daily.h"

#include <math.h>

#define MINUTE_NS (60 * TACHO_NS_PER_SECOND)

/* Of the mean load. It is added before dividing by the day's shape, which may be zero at night. */
#define FLOOR_PART 0.05

#define STEP(steps, i) (&g_array_index (steps, TachoStep, i))

static double
find_mean (const double *values, TachoBins bins)
{
  double sum = 0;

  for (guint bin = bins.first; bin < bins.end; bin++)
    sum += values[bin];
  return sum / (bins.end - bins.first);
}

static void
find_factors (TachoCourse *self, double floor)
{
  g_autofree guint *minutes = g_new (guint, self->load.n_bins);
  g_autofree guint8 *is_unusual = g_malloc (self->load.n_bins);

  for (guint bin = 0; bin < self->load.n_bins; bin++)
    {
      minutes[bin] =
          (guint) ((guint64) self->spans[bin].first_ns / MINUTE_NS % TACHO_MINUTES_IN_DAY);
      is_unusual[bin] = self->steps->left_out[bin] == TACHO_LEFT_OUT_PASSING;
    }
  self->factors = tacho_daily_find_factors (&self->load, minutes, is_unusual, floor);
}

static void
restore_levels (const TachoCourse *self, GArray *steps, double floor)
{
  for (guint i = 0; i < steps->len; i++)
    {
      TachoStep *step = STEP (steps, i);

      step->edge.from = (step->edge.from + floor) * self->factors[step->bin] - floor;
      step->edge.to = (step->edge.to + floor) * self->factors[step->bin] - floor;
    }
}

/* Replaces the other side of @step by the same time as @side has, a day away, if that is in @room
 * and mostly usual. */
static gboolean
show_other_day (const TachoCourse *self, TachoStep *step, guint side, TachoBins room)
{
  const gint64 shift_ns = (side == 0 ? 1 : -1) * TACHO_MINUTES_IN_DAY * MINUTE_NS;
  const guint length = step->shown[side].end - step->shown[side].first;
  const gint64 start_ns = self->spans[step->shown[side].first].first_ns + shift_ns;
  const guint first = tacho_course_find_bin (self, start_ns);
  guint n_left_out = 0;

  if (first < room.first || first + length > room.end ||
      self->spans[first + length - 1].first_ns > start_ns + length * MINUTE_NS)
    return FALSE;
  for (guint bin = first; bin < first + length; bin++)
    n_left_out += self->steps->left_out[bin] != 0;
  if (n_left_out > 1)
    return FALSE;
  step->shown[!side] = (TachoBins){ first, first + length };
  return TRUE;
}

/* On a day that lacks the usual rise, such as a Saturday, dividing by it makes a step. */
static gboolean
is_in_raw_load (const TachoCourse *self, const TachoStep *step)
{
  const guint reach = MAX (self->load.lasting / 4, step->doubt.end - step->doubt.first);
  TachoEdge near = step->edge;

  near.before.first = MAX (near.before.first, near.before.end - MIN (near.before.end, reach));
  near.after.end = MIN (near.after.end, near.after.first + reach);
  return !tacho_edge_measure (&near, &self->load, self->steps->left_out) ||
         tacho_edge_get_size (&near) / tacho_edge_get_size (&step->edge) > 0.25;
}

static double
compare_factors (const TachoCourse *self, const TachoStep *step)
{
  return find_mean (self->factors, step->shown[1]) / find_mean (self->factors, step->shown[0]);
}

static void
review_steps (TachoCourse *self)
{
  GArray *steps = self->steps->lasting;

  for (guint i = 0; i < steps->len; i++)
    {
      TachoStep *step = STEP (steps, i);
      TachoBins before = { i > 0 ? STEP (steps, i - 1)->doubt.end : 0, step->doubt.first };
      TachoBins after = { step->doubt.end, i + 1 < steps->len ? STEP (steps, i + 1)->doubt.first
                                                              : self->load.n_bins };

      if (fabs (log (compare_factors (self, step))) > TACHO_MAX_DAILY_DIFFERENCE)
        {
          if (!is_in_raw_load (self, step))
            {
              g_array_remove_index (steps, i--);
              continue;
            }
          if (!show_other_day (self, step, 1, before))
            show_other_day (self, step, 0, after);
        }
      step->daily_factor = compare_factors (self, step);
    }
}

/* The first steps told which bins are in bursts and jobs. Without those the day's shape is learned,
 * and without that the steps are found again. */
static void
take_out_days (TachoCourse *self)
{
  const TachoLoad *load = &self->load;
  const double floor =
      FLOOR_PART * find_mean (load->cpus, (TachoBins){ 0, load->n_bins }) + load->quantum;
  g_autofree double *cpus = g_new (double, load->n_bins);

  find_factors (self, floor);
  if (self->factors == NULL)
    return;
  for (guint bin = 0; bin < load->n_bins; bin++)
    cpus[bin] = (load->cpus[bin] + floor) / self->factors[bin] - floor;
  tacho_steps_free (self->steps);
  self->steps =
      tacho_steps_find (&(TachoLoad){ cpus, load->n_bins, load->quantum, load->lasting, TRUE });
  restore_levels (self, self->steps->lasting, floor);
  restore_levels (self, self->steps->passing, floor);
  restore_levels (self, self->steps->faint, floor);
  review_steps (self);
}

TachoCourse *
tacho_course_new (const TachoLoad *load, TachoSpan *spans)
{
  TachoCourse *self = g_new (TachoCourse, 1);

  *self = (TachoCourse){ *load, spans, NULL, tacho_steps_find (load) };
  if (spans[0].last_ns - spans[0].first_ns == MINUTE_NS)
    take_out_days (self);
  return self;
}

void
tacho_course_free (TachoCourse *self)
{
  tacho_steps_free (self->steps);
  g_free ((double *) self->load.cpus);
  g_free (self->spans);
  g_free (self->factors);
  g_free (self);
}

guint
tacho_course_find_bin (const TachoCourse *self, gint64 time_ns)
{
  guint low = 0, high = self->load.n_bins;

  while (low < high)
    if (self->spans[(low + high) / 2].last_ns <= time_ns)
      low = (low + high) / 2 + 1;
    else
      high = (low + high) / 2;
  return low;
}
