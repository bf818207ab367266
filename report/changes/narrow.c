/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/changes/narrow.h"

#include "base/map.h"

#include <math.h>

/* With more bins far from both levels, a job is still among the samples. */
#define MAX_FAR_SHARE 0.25

static TachoId
get_name (const TachoDict *dict, TachoId stack)
{
  return tacho_dict_symbol (
             dict, tacho_dict_location (dict, tacho_dict_stack (dict, stack)->location)->symbol)
      ->function;
}

static void
note_names (const TachoProfile *profile, TachoMap *names)
{
  g_auto (TachoMap) seen = { 0 };

  for (gsize i = 0; i < profile->n_rows; i++)
    for (TachoId stack = profile->rows[i].stack; stack != 0 && !tacho_map_get (&seen, stack);
         stack = tacho_dict_stack (profile->dict, stack)->caller)
      {
        tacho_map_set (&seen, stack, TRUE);
        tacho_map_set (names, get_name (profile->dict, stack), TRUE);
      }
}

static gboolean
is_usual (const TachoDict *dict, TachoId stack, const TachoMap *names)
{
  for (; stack != 0; stack = tacho_dict_stack (dict, stack)->caller)
    if (!tacho_map_get (names, get_name (dict, stack)))
      return FALSE;
  return TRUE;
}

static gboolean
is_in_function (const TachoProfile *profile, const TachoRow *row, const char *name)
{
  guint count;
  const guint32 *frames = tacho_frames_of_stack (profile->frames, row->stack, row->end, &count);

  for (guint i = 0; i < count; i++)
    if (g_str_equal (tacho_frames_get_function (
                         profile->frames, tacho_frames_get (profile->frames, frames[i])->function)
                         ->name,
                     name))
      return TRUE;
  return FALSE;
}

/* Each bin votes for the level that it is nearer to. One that is far from both abstains. */
static guint
find_turn (const double *values, guint n_bins, double from, double to, double farthest)
{
  double sum = 0, least = 0;
  guint best = 0, n_far = 0;

  for (guint bin = 0; bin < n_bins; bin++)
    {
      double vote = (values[bin] - (from + to) / 2) / (to - from);

      n_far += !(fabs (vote) <= farthest);
      sum += fabs (vote) <= farthest ? CLAMP (vote, -0.5, 0.5) : 0;
      if (sum < least)
        {
          least = sum;
          best = bin + 1;
        }
    }
  return n_far <= MAX_FAR_SHARE * n_bins && best < n_bins ? best : 0;
}

guint
tacho_narrow_step (TachoProfile *const *sides, const double *cpus, const TachoCause *cause,
                   const TachoProfile *around)
{
  const gboolean by_share = tacho_cause_has_culprit (cause);
  const TachoCulprit *culprit = &cause->culprits[0];
  const guint n_bins = around->n_bins - 1; /* the last is not full */
  g_autofree double *loads = g_new0 (double, around->n_bins);
  g_autofree double *shares = g_new0 (double, around->n_bins);
  g_auto (TachoMap) names = { 0 };
  guint turn = 0;

  note_names (sides[0], &names);
  note_names (sides[1], &names);
  for (const TachoRow *row = around->rows; row < around->rows + around->n_rows; row++)
    if (is_usual (around->dict, row->stack, &names))
      {
        double load = (double) row->amount.weight / (double) around->bin_ns;

        loads[row->bin] += load;
        shares[row->bin] += by_share && is_in_function (around, row, culprit->name) ? load : 0;
      }
  for (guint bin = 0; bin < n_bins; bin++)
    shares[bin] = loads[bin] > 0 ? shares[bin] / loads[bin] : NAN;
  if (by_share)
    turn = find_turn (shares, n_bins, culprit->cpus[0] / cpus[0], culprit->cpus[1] / cpus[1], 3);
  return turn != 0 ? turn : find_turn (loads, n_bins, cpus[0], cpus[1], 1.5);
}
