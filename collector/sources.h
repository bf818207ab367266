/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel's side of a sampler: picks BPF or perf, sizes the rings, opens a collector for each
 * CPU and the events on the target, and keeps them in step with CPUs that come and go. */
#pragma once

#include "collector/cpu-collector.h"

typedef struct TachoSources TachoSources;

/* The collectors signal the eventfd @batch_fd when their queues should be emptied soon. */
TachoSources *tacho_sources_new (const TachoSamplerOptions *options, int batch_fd, GError **error);
void tacho_sources_free (TachoSources *self);

const TachoSamplerInfo *tacho_sources_get_info (TachoSources *self);

/* Of TachoCpuCollector. It only grows. */
GPtrArray *tacho_sources_get_collectors (TachoSources *self);

/* See tacho_event_set_may_overlap. */
gboolean tacho_sources_may_overlap (TachoSources *self);

gboolean tacho_sources_start (TachoSources *self, GError **error);

/* Closes the events. Their last records and losses are then with the collectors. */
void tacho_sources_stop (TachoSources *self);

/* Reopens the events of CPUs that have come online. Returns FALSE when no task is left to watch. */
gboolean tacho_sources_refresh (TachoSources *self, gint64 now_ns);

/* Takes the process records in time order, to follow a task through an exec at which the kernel
 * drops its events. Returns TRUE if it attached again. */
gboolean tacho_sources_follow (TachoSources *self, const TachoRecord *record);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoSources, tacho_sources_free)
