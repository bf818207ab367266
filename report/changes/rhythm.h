/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tells whether a step is part of a daily or weekly rhythm, by what other days had at its time. */
#pragma once

#include "report/changes/course.h"

#define TACHO_MOST_DAYS_AWAY 7

typedef struct
{
  TachoEdge edge;
  TachoSpan fitted[2]; /* the times of the edge's bins before and after */
  gboolean is_undone;
  gboolean may_pass; /* the record ends too near it to show that it is no end of a job */

  guint n_days; /* that could be compared */
  guint n_like; /* that had a step of about its size */
  double like_sizes[2 * TACHO_MOST_DAYS_AWAY];
  gboolean has_twin;  /* a day had it between the same levels too */
  gboolean is_weekly; /* that day was a week away */
} TachoRhythm;

TachoRhythm tacho_rhythm_start (const TachoCourse *course, const TachoStep *step);

/* The time that must be read to compare the day so many @days later. */
TachoSpan tacho_rhythm_get_span (const TachoRhythm *self, int days, gint64 lasting_ns);

/* Compares the day so many @days later, once at most. Returns FALSE if @course lacks that time. */
gboolean tacho_rhythm_compare (TachoRhythm *self, const TachoCourse *course, int days);

gboolean tacho_rhythm_recurs (const TachoRhythm *self);
