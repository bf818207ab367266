/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/formats/counts.h"

#define MAX_ROUNDED_SHARE 0.001

/* How much weight moves when every row is rounded to a multiple of @unit. */
static double
sum_rounding (const TachoProfile *profile, guint64 unit)
{
  double sum = 0;

  for (gsize i = 0; i < profile->n_rows; i++)
    {
      guint64 rest = profile->rows[i].amount.weight % unit;

      sum += (double) MIN (rest, unit - rest);
    }
  return sum;
}

guint64
tacho_count_unit (const TachoProfile *profile)
{
  guint64 unit = G_MAXUINT64;
  gboolean is_even = TRUE;

  for (gsize i = 0; i < profile->n_rows; i++)
    {
      TachoAmount amount = profile->rows[i].amount;
      guint64 each = amount.weight / MAX (amount.count, 1);

      if (each == 0)
        continue;
      is_even &= (unit == G_MAXUINT64 || each == unit) && each * amount.count == amount.weight;
      unit = MIN (unit, each);
    }
  if (unit == G_MAXUINT64 || (!is_even && !profile->is_time))
    return 1;
  while (unit > 1 &&
         sum_rounding (profile, unit) > MAX_ROUNDED_SHARE * (double) profile->total.weight)
    unit = MAX (unit / 10, 1);
  return unit;
}
