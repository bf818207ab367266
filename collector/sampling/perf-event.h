/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What to ask perf_event_open for, what this kernel grants, and what its refusals mean. */
#pragma once

#include "capture/stack-limits.h"

#include <glib.h>
#include <linux/perf_event.h>

typedef struct
{
  const char *name;
  guint32 type;
  guint32 config;
  gboolean in_kernel; /* it never happens in user mode */
} TachoPerfEvent;

/* The events that can be sampled, the default first. A NULL name ends the list. */
extern const TachoPerfEvent tacho_perf_events[];

/* An event, with the features that the kernel has agreed to. */
typedef struct
{
  const TachoPerfEvent *event;
  guint frequency;
  gboolean has_kernel;
  gboolean has_idle; /* samples of the idle task, in which interrupts are served too */
  gboolean has_cgroup_id;
  gboolean has_lost_count;
} TachoPerfPlan;

/* Tries the event (NULL for the default) on the calling thread, without enabling it. The default
 * frequency comes down to the kernel's limit, and any other is refused above it. */
gboolean tacho_perf_plan (TachoPerfPlan *plan, const char *event, guint frequency,
                          gboolean user_only, GError **error);

/* The attributes of a disabled event that reports nothing by itself. */
struct perf_event_attr tacho_perf_attr_dummy (const TachoPerfPlan *plan);

/* Of one that overflows at the plan's frequency. */
struct perf_event_attr tacho_perf_attr_sampling (const TachoPerfPlan *plan);

void tacho_perf_attr_add_process_records (struct perf_event_attr *attr, const TachoPerfPlan *plan);
void tacho_perf_attr_add_stacks (struct perf_event_attr *attr, const TachoPerfPlan *plan,
                                 gsize stack_limit);

/* On a processor with two kinds of core, points a hardware event at the counters of @cpu. */
void tacho_perf_attr_fit_cpu (struct perf_event_attr *attr, guint cpu);

/* perf_event_open, close-on-exec. Returns -1 with errno set. */
int tacho_perf_open (const struct perf_event_attr *attr, int pid, int cpu, unsigned long flags);

/* Fails with the cause of @errnum and the way out. @what completes "cannot sample", and
 * @max_paranoid is the highest perf_event_paranoid at which an ordinary user may do that. */
gboolean tacho_perf_fail (GError **error, int errnum, const char *what, int max_paranoid);
