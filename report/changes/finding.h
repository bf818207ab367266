/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One moment at which the cost of a subject changed, and why. */
#pragma once

#include "report/builds.h"
#include "report/changes/causes.h"
#include "report/changes/subjects.h"

typedef struct
{
  const TachoSubject *subject;
  gint64 time_ns;
  TachoSpan doubt;     /* in which that time lies */
  TachoSpan between;   /* the usual levels, with all that is left out around it */
  gint64 kept_ns;      /* for how long the new level was seen */
  gboolean is_latest;  /* it holds to the end of what was read */
  TachoSpan shown[2];  /* what is compared, in whole seconds: before, and after */
  double daily_factor; /* see TachoStep */
  GArray *builds;      /* of TachoBuild: those that began then */

  double cpus[2]; /* in the times shown; with waits, threads */
  TachoCause cause;
  gboolean was_restarted;
} TachoFinding;

/* Sets the last three members, from the samples of @merge that @within lets pass. Leaves them zero
 * if there are none. It may also narrow the time, down to a few @bin_ns. */
gboolean tacho_finding_explain (TachoFinding *self, TachoMerge *merge,
                                const TachoFilterSpec *within, gint64 bin_ns, GError **error);
void tacho_finding_clear (TachoFinding *self);

/* Such as "check_token 8 times as costly; new build of /usr/bin/api". Names are raw. */
char *tacho_finding_describe (const TachoFinding *self);
