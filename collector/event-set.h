/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The perf events that watch a target and write to the collectors' rings. A command or pid gets
 * inherited events for each thread on each CPU; a cgroup or the machine gets them for each CPU. */
#pragma once

#include "collector/cpu-collector.h"

typedef struct TachoEventSet TachoEventSet;

/* @attrs has those of each stream. With a BPF program (@program_fd is not -1), the process stream's
 * event runs it and there is no other. @max_events limits those of processes, unless it is 0. */
TachoEventSet *tacho_event_set_new (const struct perf_event_attr attrs[TACHO_N_STREAMS],
                                    int program_fd, guint max_events);

/* Closes the events and gives their final counts to the collectors, which must still exist. */
void tacho_event_set_free (TachoEventSet *self);

/* Watches a process's threads and what they start, on the CPUs of @collectors. With @on_exec, the
 * events enable themselves then. */
gboolean tacho_event_set_add_process (TachoEventSet *self, GPtrArray *collectors, gint32 pid,
                                      gboolean on_exec, GError **error);

/* Whether threads came while attaching, so that some may have two events on a CPU. */
gboolean tacho_event_set_may_overlap (const TachoEventSet *self);

/* Watches a CPU, in place of any earlier events on it. @cgroup_fd is -1 for all tasks.
 * Fails with TACHO_ERROR_NOT_FOUND if the CPU is offline. */
gboolean tacho_event_set_add_cpu (TachoEventSet *self, TachoCpuCollector *collector, int cgroup_fd,
                                  GError **error);

/* Applies to events that are added later too. */
void tacho_event_set_enable (TachoEventSet *self, gboolean enable);

/* Closes events whose tasks have all exited, and returns whether any are left. */
gboolean tacho_event_set_prune (TachoEventSet *self);
