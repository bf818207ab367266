/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the short bursts and dips of a series, which would pull every mean near them. */
#pragma once

#include <glib.h>

/* The load of one unit over time, without the time that was not recorded. */
typedef struct
{
  const double *cpus; /* by bin */
  guint n_bins;
  double quantum;   /* what one sample adds to a bin */
  guint lasting;    /* in bins: the scale on which a level counts as kept */
  gboolean is_flat; /* the shape of the day has been taken out, or it is too short to show that */
} TachoLoad;

/* Sets the flags of the bins that lie far from the median of the @lasting bins around them. It sets
 * none if there are so many that they are the unit's ordinary work. */
void tacho_spikes_mark (const TachoLoad *load, guint8 *is_spike);

/* Sorts @values. */
double tacho_find_median (double *values, guint count);
