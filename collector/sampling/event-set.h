/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Perf events of the same kinds that write to the collectors' rings. A set watches either
 * processes, with inherited events for each thread on each CPU, or whole CPUs. */
#pragma once

#include "collector/sampling/cpu-collector.h"

typedef struct
{
  struct perf_event_attr attr;
  TachoStream stream; /* whose ring it writes to */
  int program_fd;     /* a BPF program that runs when it overflows, or -1 */
} TachoEventSpec;

typedef struct TachoEventSet TachoEventSet;

/* Each thread or CPU gets one event for each of at most two @specs. @max_events limits those of
 * processes, unless it is 0. */
TachoEventSet *tacho_event_set_new (const TachoEventSpec *specs, guint n_specs, guint max_events);

/* Closes the events and gives their final counts to the collectors, which must still exist. */
void tacho_event_set_free (TachoEventSet *self);

/* Watches a process's threads and what they start, on the CPUs of @collectors. With @on_exec, the
 * events enable themselves then. */
gboolean tacho_event_set_add_process (TachoEventSet *self, GPtrArray *collectors, gint32 pid,
                                      gboolean on_exec, GError **error);

/* Whether threads came while attaching, so that some may have two events on a CPU. */
gboolean tacho_event_set_may_overlap (const TachoEventSet *self);

/* Says that a process was added which may have inherited the events of another. */
void tacho_event_set_expect_overlap (TachoEventSet *self);

/* Whether the processes were given events on @cpu before the start. */
gboolean tacho_event_set_has_cpu (const TachoEventSet *self, guint cpu);

/* Watches a CPU, in place of any earlier events on it. @cgroup_fd is -1 for all tasks.
 * Fails with TACHO_ERROR_NOT_FOUND if the CPU is offline. */
gboolean tacho_event_set_add_cpu (TachoEventSet *self, TachoCpuCollector *collector, int cgroup_fd,
                                  GError **error);

/* Applies to events that are added later too. */
void tacho_event_set_enable (TachoEventSet *self, gboolean enable);

/* Closes events whose tasks have all exited, and returns whether any are left. */
gboolean tacho_event_set_prune (TachoEventSet *self);

/* What all events have counted so far, the closed ones too. It takes a system call for each. */
guint64 tacho_event_set_read_total (TachoEventSet *self);
