/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The perf events on a target. They are kept in step with CPUs that come and go, with a cgroup
 * that is made anew, and with processes that the kernel takes them from.
 *
 *   Target            Samples come from            Process records come from
 *   machine, cgroup   each CPU                     each CPU
 *   command, pids     each CPU, through a filter   the tasks
 *   the same, no BPF  the tasks                    the tasks
 */
#pragma once

#include "collector/sampling/cpu-collector.h"

typedef struct TachoTargetEvents TachoTargetEvents;

/* @filter may be NULL. It and @collectors, of TachoCpuCollector, must outlive the events.
 * The layouts of the streams in @shared are filled in. Problems are added to @notes. */
TachoTargetEvents *tacho_target_events_new (const TachoSamplerOptions *options,
                                            TachoCollectorOptions *shared, gsize stack_limit,
                                            TachoBpfFilter *filter, GPtrArray *collectors,
                                            GPtrArray *notes, GError **error);

/* Their last records and losses are then with the collectors. */
void tacho_target_events_free (TachoTargetEvents *self);

void tacho_target_events_enable (TachoTargetEvents *self, gboolean enable);

/* Readable when tacho_target_events_refresh should run at once; or -1. */
int tacho_target_events_get_wake_fd (const TachoTargetEvents *self);

/* The cgroup that is the target now, or -1. */
int tacho_target_events_get_cgroup_fd (const TachoTargetEvents *self);

/* Samples a CPU that is online, unless its events are still good. */
gboolean tacho_target_events_check_cpu (TachoTargetEvents *self, TachoCpuCollector *collector,
                                        GError **error);

/* How often the events of a whole CPU have been opened. */
guint tacho_target_events_count_openings (const TachoTargetEvents *self);

/* Returns FALSE when no task is left to watch. Adds to @unsampled_ns what a new cgroup has used
 * before its events were open. */
gboolean tacho_target_events_refresh (TachoTargetEvents *self, guint64 *unsampled_ns);

/* Takes the records in time order, and sets their `is_unwatched`. Returns TRUE if it has attached
 * to the record's process anew. */
gboolean tacho_target_events_follow (TachoTargetEvents *self, TachoRecord *record);

/* See tacho_event_set_may_overlap. */
gboolean tacho_target_events_may_overlap (const TachoTargetEvents *self);

/* What the events on tasks have counted, or 0 if some may have counted twice. */
guint64 tacho_target_events_read_total (TachoTargetEvents *self);
