/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/diff-noise.h"

#include <math.h>
#include <string.h>

/* The test of sampling has already sorted out most functions, so this one may be milder. */
#define RUNS_CONFIDENCE 0.99

#define MARGIN_CONFIDENCE 0.95
#define MARGIN_ERRORS 1.96

/* One entry of "[not sampled]" stands for many periods, and would make all samples seem coarse. */
static double
find_mean_weight (const TachoTree *tree)
{
  TachoAmount sampled = tree->profile->total;

  for (guint32 id = 1; id < tree->n_costs; id++)
    if (g_str_equal (tacho_frames_get_function (tree->profile->frames, id)->name,
                     "[not sampled]") &&
        tree->costs[id].self.count < sampled.count)
      {
        sampled.weight -= tree->costs[id].self.weight;
        sampled.count -= tree->costs[id].self.count;
      }
  return sampled.count > 0 ? (double) sampled.weight / (double) sampled.count : 0;
}

/* The chance that Student's t lies within sqrt (@freedom) * tan (@angle) of zero. */
static double
find_student_chance (guint freedom, double angle)
{
  double term = freedom % 2 == 1 ? cos (angle) : 1, sum = 0;

  for (guint k = freedom % 2; k + 2 <= freedom; k += 2)
    {
      sum += term;
      term *= cos (angle) * cos (angle) * (k + 1) / (k + 2);
    }
  return freedom % 2 == 1 ? (angle + sin (angle) * sum) / G_PI_2 : sin (angle) * sum;
}

/* What turns a change's scatter into the most that runs differ by at @confidence. */
static double
find_runs_factor (const TachoDiff *self, double confidence)
{
  guint before = self->profiles[0]->n_runs, after = self->profiles[1]->n_runs;
  double low = 0, high = G_PI_2;

  if (before + after == 2)
    return 0;
  while (high - low > 1e-9)
    if (find_student_chance (before + after - 2, (low + high) / 2) < confidence)
      low = (low + high) / 2;
    else
      high = (low + high) / 2;
  return tan (low) * sqrt (1.0 / before + 1.0 / after);
}

void
tacho_diff_set_scale (TachoDiff *self, const TachoTree *before, const TachoTree *after)
{
  const double weights[] = { find_mean_weight (before), find_mean_weight (after) };

  /* A side without samples was sampled as often as the other. */
  for (guint side = 0; side < 2; side++)
    {
      self->divisors[side] = tacho_measure_get_divisor (self->measure, self->profiles[side]);
      self->steps[side] =
          (weights[side] > 0 ? weights[side] : weights[!side]) / self->divisors[side];
    }
  self->runs_factor = find_runs_factor (self, RUNS_CONFIDENCE);
}

static void
add_scatter (TachoChange *change, guint side, double divisor, const TachoChange *of_run,
             double run_divisor)
{
  double distance = (double) of_run->amount[side].weight / run_divisor -
                    (double) change->amount[side].weight / divisor;

  change->scatter = (float) hypot (change->scatter, distance);
}

void
tacho_diff_add_run (const TachoDiff *self, TachoDiffEntry *entry, guint side,
                    const TachoDiffEntry *of_run, double run_divisor)
{
  add_scatter (&entry->self, side, self->divisors[side], &of_run->self, run_divisor);
  add_scatter (&entry->total, side, self->divisors[side], &of_run->total, run_divisor);
  add_scatter (&entry->waited, side, self->divisors[side], &of_run->waited, run_divisor);
}

/* The standard error of the difference if nothing had changed, which pools both sides. */
static double
find_sampling_error (const TachoDiff *self, const TachoChange *change)
{
  const double *steps = self->steps;
  double count = change->value[0] / steps[0] + change->value[1] / steps[1];
  double share = count / (1 / steps[0] + 1 / steps[1]);

  /* Counts are Poisson, but a share cannot pass the whole. */
  if (self->measure != TACHO_MEASURE_SHARE)
    return sqrt (count * steps[0] * steps[1]);
  return sqrt (MAX (0, share * (1 - share) * (steps[0] + steps[1])));
}

static void
judge (const TachoDiff *self, TachoChange *change)
{
  double difference;

  for (guint side = 0; side < 2; side++)
    change->value[side] = (double) change->amount[side].weight / self->divisors[side];
  if (self->steps[0] == 0 || self->steps[1] == 0)
    return;
  /* Samples are whole, which matters when there are few. */
  difference = fabs (tacho_change_get_delta (change)) - (self->steps[0] + self->steps[1]) / 2;
  change->significant =
      difference > TACHO_SIGNIFICANT_ERRORS * find_sampling_error (self, change) &&
      difference > self->runs_factor * change->scatter;
}

static void
judge_entry (const TachoDiff *self, TachoDiffEntry *entry)
{
  judge (self, &entry->self);
  judge (self, &entry->total);
  judge (self, &entry->waited);
}

static int
compare_entries (gconstpointer a, gconstpointer b)
{
  const TachoDiffEntry *first = a, *second = b;
  double x = fabs (tacho_change_get_delta (&first->self));
  double y = fabs (tacho_change_get_delta (&second->self));

  if (x == y)
    {
      x = fabs (tacho_change_get_delta (&first->total));
      y = fabs (tacho_change_get_delta (&second->total));
    }
  return x != y ? (x < y) - (x > y) : strcmp (first->name, second->name);
}

void
tacho_diff_finish (TachoDiff *self, GArray *entries)
{
  for (guint32 i = 0; i < self->n_nodes; i++)
    judge_entry (self, &self->nodes[i].entry);
  for (guint i = 0; i < entries->len; i++)
    judge_entry (self, &g_array_index (entries, TachoDiffEntry, i));
  g_array_sort (entries, compare_entries);
  self->n_functions = entries->len;
  self->functions = (TachoDiffEntry *) (void *) g_array_free (entries, FALSE);
}

double
tacho_diff_get_margin (const TachoDiff *self, const TachoChange *change)
{
  return MAX (MARGIN_ERRORS * find_sampling_error (self, change),
              find_runs_factor (self, MARGIN_CONFIDENCE) * change->scatter);
}
