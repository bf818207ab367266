/* SPDX-License-Identifier: GPL-2.0-or-later */
/* CPU use, or thread time, over time, in intervals that start at round times of the local clock. */
#pragma once

#include "report/groups.h"

#define TACHO_MAX_INTERVALS 100000

typedef struct
{
  const char *name; /* NULL without samples */
  guint64 weight;
} TachoLeader;

typedef struct
{
  TachoSpan span;
  gint64 recorded_ns; /* less than the span where there is a gap */
  TachoAmount amount;
  guint64 running_ns;  /* the part of its weight that is no wait */
  TachoLeader group;   /* the heaviest */
  TachoLeader process; /* the heaviest in that group */
  gboolean has_new_build;
} TachoInterval;

typedef struct
{
  const char *name;
  guint64 *weights; /* by interval */
} TachoGroupSeries;

typedef struct
{
  gint64 interval_ns;
  TachoInterval *intervals;
  guint n_intervals;
  GStringChunk *names;
  GPtrArray *groups;        /* their names */
  TachoGroupSeries *series; /* heaviest first; where they are too many, the last is of the rest */
  guint n_series;
  GArray *builds; /* of TachoBuild */
} TachoTimeline;

/* The shortest round length that cuts the profile into at most @count intervals. */
gint64 tacho_timeline_choose_interval (const TachoProfile *profile, guint count);

/* @grouping is one of tasks. Reading the merge of @profile may give no whole stacks afterwards. */
TachoTimeline *tacho_timeline_new (TachoProfile *profile, gint64 interval_ns,
                                   TachoGrouping grouping, GError **error);
void tacho_timeline_free (TachoTimeline *self);

/* How many CPUs were busy on average; or with waits, how many threads. */
double tacho_timeline_get_load (const TachoTimeline *self, double weight, gint64 recorded_ns);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoTimeline, tacho_timeline_free)
