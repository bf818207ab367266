/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The load of one subject over time, and the steps in it. */
#pragma once

#include "capture/event.h"
#include "report/changes/steps.h"

/* Read-only. */
typedef struct
{
  TachoLoad load;
  TachoSpan *spans; /* by bin */
  double *factors;  /* by bin, as from tacho_daily_find_factors; NULL if they are not known */
  TachoSteps *steps;
} TachoCourse;

/* Takes the values of @load, and @spans. */
TachoCourse *tacho_course_new (const TachoLoad *load, TachoSpan *spans);
void tacho_course_free (TachoCourse *self);

/* The first bin that ends after that time, or the number of bins. */
guint tacho_course_find_bin (const TachoCourse *self, gint64 time_ns);

/* @bins must not be empty. */
static inline TachoSpan
tacho_course_get_span (const TachoCourse *self, TachoBins bins)
{
  return (TachoSpan){ self->spans[bins.first].first_ns, self->spans[bins.end - 1].last_ns };
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoCourse, tacho_course_free)
