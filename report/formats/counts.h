/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Weights as counts, for the formats whose readers only count. */
#pragma once

#include "report/profile.h"

/* The weight that a count of 1 stands for. If all samples weigh the same, it is that weight.
 * Otherwise it is one event; or for time the shortest sampling period, divided by 10 until rounding
 * moves no share by more than about 0.1 points. With waits, which have any length, it is the
 * sampling period, and is divided only if the inputs' periods differ. */
guint64 tacho_count_unit (const TachoProfile *profile);

/* @weight in that unit, rounded to the nearest. */
static inline guint64
tacho_count_of (guint64 weight, guint64 unit)
{
  return weight / unit + (weight % unit > (unit - 1) / 2);
}
