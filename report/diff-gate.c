/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/diff-gate.h"

#include "report/diff-noise.h"

#include <math.h>

/* The whole has no share that could grow. A caller counts too, since its callees may each grow by
 * less than the limit. */
static TachoGate
judge_shares (const TachoDiff *diff, TachoGate gate)
{
  for (const TachoDiffEntry *entry = diff->functions; entry < diff->functions + diff->n_functions;
       entry++)
    {
      const TachoChange *changes[] = { &entry->self, &entry->total };

      for (guint i = 0; i < G_N_ELEMENTS (changes); i++)
        if (changes[i]->significant && tacho_change_get_delta (changes[i]) > gate.growth)
          {
            gate.growth = tacho_change_get_delta (changes[i]);
            gate.margin = tacho_diff_get_margin (diff, changes[i]);
            gate.name = entry->name;
          }
    }
  gate.has_failed = gate.growth > gate.limit;
  return gate;
}

TachoGate
tacho_gate_judge (const TachoDiff *diff, double limit)
{
  const TachoChange *whole = &diff->nodes[0].entry.total;
  /* From nothing, it grew by at least what one sample would have made it. */
  double before = MAX (whole->value[0], diff->steps[0]);
  TachoGate gate = { .limit = limit };

  if (diff->measure == TACHO_MEASURE_SHARE)
    return judge_shares (diff, gate);
  if (before == 0)
    return gate;
  gate.growth = tacho_change_get_delta (whole) / before;
  gate.margin = tacho_diff_get_margin (diff, whole) / before;
  gate.has_failed = gate.growth > MAX (limit, gate.margin);
  return gate;
}

char *
tacho_gate_describe (const TachoGate *self, const TachoDiff *diff)
{
  g_autofree char *what = tacho_measure_describe (diff->measure, diff->profiles[1]);
  GString *text = g_string_new (self->has_failed ? "Failed: " : "Passed: ");

  if (diff->measure != TACHO_MEASURE_SHARE)
    g_string_append_printf (text, "%s %s by %.1f%%, give or take %.1f", what,
                            self->growth < 0 ? "shrank" : "grew", 100 * fabs (self->growth),
                            100 * self->margin);
  else if (self->name != NULL)
    g_string_append_printf (text, "the share of %s grew by %.1f points", self->name,
                            100 * self->growth);
  else
    g_string_append (text, "no share grew by more than noise");
  g_string_append_printf (text, "; the limit is %g%%.", 100 * self->limit);
  if (!self->has_failed && self->growth > self->limit)
    g_string_append (text, " That may be noise; record more runs, or longer ones, to tell.");
  return g_string_free (text, FALSE);
}
