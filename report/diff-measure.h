/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a diff compares, and how its figures are written. */
#pragma once

#include "report/profile.h"

typedef enum
{
  TACHO_MEASURE_SHARE,  /* the part of a side's total, from 0 to 1 */
  TACHO_MEASURE_AMOUNT, /* the weight itself: CPU time, or a number of events */
  TACHO_MEASURE_RATE,   /* the weight over the time recorded: CPUs in use, or events a second */
} TachoMeasure;

/* Amounts for two commands that ran to their end, shares if a side has no times, and else rates.
 * It may read the inputs' events again. */
TachoMeasure tacho_measure_choose (TachoProfile *before, TachoProfile *after);

/* What a weight of @profile is divided by to give a value in this measure. */
double tacho_measure_get_divisor (TachoMeasure measure, const TachoProfile *profile);

/* The same for one of its runs. That of the profile is their sum. */
double tacho_measure_get_run_divisor (TachoMeasure measure, const TachoProfile *profile, guint run);

/* "share", "amount" or "rate", for JSON and the page. */
const char *tacho_measure_get_key (TachoMeasure measure);

/* Such as "CPU time" or "page-faults a second". */
char *tacho_measure_describe (TachoMeasure measure, const TachoProfile *profile);

/* Such as "12.50%", "1.2 s" or "0.250 CPUs". @value is not negative. */
char *tacho_measure_format (TachoMeasure measure, const TachoProfile *profile, double value);
