/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/changes/daily.h"

#include <math.h>

#define DAY TACHO_MINUTES_IN_DAY
#define LEAST_DAYS 3
#define SMOOTHING_MINUTES 8

/* The second round mends the levels where gaps left only a part of a day. */
#define ROUNDS 2

/* All values are logarithms. */
typedef struct
{
  guint n_bins;
  const guint *minutes;
  const guint8 *left_out;
  const double *values;
  double shape[DAY];
} Days;

/* Each value less the mean of the day around it, which has the true steps but not the shape. */
static double *
take_out_levels (const Days *self)
{
  g_autofree double *sums = g_new0 (double, self->n_bins + 1);
  g_autofree guint *counts = g_new0 (guint, self->n_bins + 1);
  double *rests = g_new0 (double, self->n_bins);

  for (guint i = 0; i < self->n_bins; i++)
    {
      sums[i + 1] =
          sums[i] + (self->left_out[i] ? 0 : self->values[i] - self->shape[self->minutes[i]]);
      counts[i + 1] = counts[i] + !self->left_out[i];
    }
  for (guint i = 0; i < self->n_bins; i++)
    {
      guint first = CLAMP (i, DAY / 2, self->n_bins - DAY / 2) - DAY / 2;

      if (!self->left_out[i])
        rests[i] = self->values[i] -
                   (sums[first + DAY] - sums[first]) / (counts[first + DAY] - counts[first]);
    }
  return rests;
}

/* A minute that too few days have, as under a nightly job, is NAN. Returns how many are not. */
static guint
find_medians (const Days *self, const double *rests, double *medians)
{
  g_autofree double *sorted = g_new (double, self->n_bins);
  guint ends[DAY + 1] = { 0 }, n_known = 0;

  for (guint i = 0; i < self->n_bins; i++)
    ends[self->minutes[i] + 1] += !self->left_out[i];
  for (guint minute = 0; minute < DAY; minute++)
    ends[minute + 1] += ends[minute];
  for (guint i = 0; i < self->n_bins; i++)
    if (!self->left_out[i])
      sorted[ends[self->minutes[i]]++] = rests[i];
  for (guint minute = 0; minute < DAY; minute++)
    {
      guint first = minute > 0 ? ends[minute - 1] : 0, count = ends[minute] - first;

      medians[minute] = count >= LEAST_DAYS ? tacho_find_median (sorted + first, count) : NAN;
      n_known += count >= LEAST_DAYS;
    }
  return n_known;
}

/* The mean of the known minutes near @minute, or NAN. */
static double
smooth (const double *medians, guint minute)
{
  double sum = 0, count = 0;

  for (guint i = DAY + minute - SMOOTHING_MINUTES; i <= DAY + minute + SMOOTHING_MINUTES; i++)
    if (!isnan (medians[i % DAY]))
      {
        sum += medians[i % DAY];
        count++;
      }
  return isnan (medians[minute]) ? NAN : sum / count;
}

/* Draws a line across each stretch of unknown minutes. */
static void
fill_shape (Days *self, const double *medians)
{
  for (guint minute = 0; minute < DAY; minute++)
    {
      guint back = 0, forth = 0;
      double before, after;

      while (isnan (medians[(DAY + minute - back) % DAY]))
        back++;
      while (isnan (medians[(minute + forth) % DAY]))
        forth++;
      before = smooth (medians, (DAY + minute - back) % DAY);
      after = smooth (medians, (minute + forth) % DAY);
      self->shape[minute] = before + (after - before) * back / MAX (back + forth, 1);
    }
}

double *
tacho_daily_find_factors (const TachoLoad *load, const guint *minutes, const guint8 *left_out,
                          double floor)
{
  g_autofree double *values = g_new (double, load->n_bins);
  Days self = { load->n_bins, minutes, left_out, values, { 0 } };
  double medians[DAY];

  if (load->n_bins < LEAST_DAYS * DAY)
    return NULL;
  for (guint i = 0; i < load->n_bins; i++)
    values[i] = log (load->cpus[i] + floor);
  for (guint round = 0; round < ROUNDS; round++)
    {
      g_autofree double *rests = take_out_levels (&self);

      if (find_medians (&self, rests, medians) < DAY / 2)
        return NULL;
      fill_shape (&self, medians);
    }
  for (guint i = 0; i < load->n_bins; i++)
    values[i] = exp (self.shape[minutes[i]]);
  return g_steal_pointer (&values);
}
