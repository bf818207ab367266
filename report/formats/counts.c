/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/formats/counts.h"

#include "base/clock.h"
#include "report/origin.h"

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

static guint64
refine (const TachoProfile *profile, guint64 unit)
{
  while (unit > 1 &&
         sum_rounding (profile, unit) > MAX_ROUNDED_SHARE * (double) profile->total.weight)
    unit = MAX (unit / 10, 1);
  return unit;
}

static guint64
find_period (const TachoProfile *profile)
{
  const GPtrArray *readers = tacho_merge_get_readers (profile->merge);
  guint64 slowest = G_MAXUINT64, fastest = 0, period;

  for (guint i = 0; i < readers->len; i++)
    {
      slowest = MIN (slowest, tacho_origin_of (readers->pdata[i]).frequency);
      fastest = MAX (fastest, tacho_origin_of (readers->pdata[i]).frequency);
    }
  period = fastest > 0 ? TACHO_NS_PER_SECOND / fastest
                       : profile->total.weight / MAX (profile->total.count, 1);
  return slowest == fastest ? MAX (period, 1) : refine (profile, MAX (period, 1));
}

guint64
tacho_count_unit (const TachoProfile *profile)
{
  guint64 unit = G_MAXUINT64;
  gboolean is_even = TRUE;

  if (profile->time != TACHO_TIME_CPU && profile->is_time)
    return find_period (profile);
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
  return refine (profile, unit);
}
