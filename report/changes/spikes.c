/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/changes/spikes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* From the median distance of normal noise to its standard deviation. */
#define DEVIATIONS_PER_MEDIAN 1.4826

/* In standard deviations. A burst is a row of bins on one side, and so needs less for each. */
#define ALONE 4.0
#define IN_A_ROW 2.0
#define ROW_LENGTH 3

#define MAX_SPIKE_SHARE 0.25

static int
compare_doubles (const void *a, const void *b)
{
  return (*(const double *) a > *(const double *) b) - (*(const double *) a < *(const double *) b);
}

double
tacho_find_median (double *values, guint count)
{
  qsort (values, count, sizeof *values, compare_doubles);
  return values[count / 2];
}

/* Takes @leaving out of the sorted @window, and puts @coming in. */
static void
exchange (double *window, guint size, double leaving, double coming)
{
  guint at = (guint) ((double *) bsearch (&leaving, window, size, sizeof *window, compare_doubles) -
                      window);

  for (; at + 1 < size && window[at + 1] < coming; at++)
    window[at] = window[at + 1];
  for (; at > 0 && window[at - 1] > coming; at--)
    window[at] = window[at - 1];
  window[at] = coming;
}

/* Unlike a mean, this follows a step at once and ignores what is shorter than @reach. */
static double *
run_median (const double *values, guint count, guint reach)
{
  guint size = MIN (2 * reach + 1, count);
  g_autofree double *window = g_memdup2 (values, size * sizeof *values);
  double *medians = g_new (double, count);

  tacho_find_median (window, size);
  for (guint i = 0; i < count; i++)
    {
      if (i > reach && i + reach < count)
        exchange (window, size, values[i - reach - 1], values[i + reach]);
      medians[i] = window[size / 2];
    }
  return medians;
}

/* Near an end the window shrinks, or a new level would be a spike until it filled half of one. */
static double *
find_levels (const TachoLoad *load)
{
  const guint count = load->n_bins, reach = load->lasting / 2;
  double *levels = run_median (load->cpus, count, reach);

  for (guint i = 0; i < count; i++)
    {
      guint room = MIN (i, count - 1 - i);

      if (room < reach)
        {
          g_autofree double *window =
              g_memdup2 (load->cpus + i - room, (2 * room + 1) * sizeof (double));

          levels[i] = tacho_find_median (window, 2 * room + 1);
        }
    }
  return levels;
}

/* How far each bin is from its level, in standard deviations. */
static double *
measure_distances (const TachoLoad *load)
{
  g_autofree double *levels = find_levels (load);
  g_autofree double *spreads = NULL;
  double *distances = g_new (double, load->n_bins);

  for (guint i = 0; i < load->n_bins; i++)
    distances[i] = fabs (load->cpus[i] - levels[i]);
  spreads = run_median (distances, load->n_bins, load->lasting);
  for (guint i = 0; i < load->n_bins; i++)
    distances[i] =
        (load->cpus[i] - levels[i]) / MAX (DEVIATIONS_PER_MEDIAN * spreads[i],
                                           sqrt (load->quantum * MAX (levels[i], load->quantum)));
  return distances;
}

void
tacho_spikes_mark (const TachoLoad *load, guint8 *is_spike)
{
  g_autofree double *distances = measure_distances (load);
  guint n_spikes = 0;

  for (guint first = 0, end; first < load->n_bins; first = end)
    {
      double side = copysign (1, distances[first]), farthest = 0;

      for (end = first; end < load->n_bins && side * distances[end] > IN_A_ROW; end++)
        farthest = MAX (farthest, side * distances[end]);
      if (farthest > ALONE || end - first >= ROW_LENGTH)
        {
          memset (is_spike + first, TRUE, end - first);
          n_spikes += end - first;
        }
      end = MAX (end, first + 1);
    }
  if (n_spikes > MAX_SPIKE_SHARE * load->n_bins)
    memset (is_spike, FALSE, load->n_bins);
}
