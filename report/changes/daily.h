/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Learns the shape of a usual day, so that a steep morning can be taken out of a series. */
#pragma once

#include "report/changes/spikes.h"

#define TACHO_MINUTES_IN_DAY 1440

/* The bins of @load are minutes, and @minutes gives each its minute of the day. Those with a flag
 * in
 * @left_out do not count. Returns by bin the factor, near 1, by which the time of day multiplies
 * the load plus @floor. Returns NULL for less than three days. */
double *tacho_daily_find_factors (const TachoLoad *load, const guint *minutes,
                                  const guint8 *left_out, double floor);
