/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel's side of a sampler: picks BPF or perf, sizes the rings, and opens a collector for
 * each CPU, also for one that comes later, and the events on the target. */
#pragma once

#include "collector/sampling/target-events.h"

typedef struct TachoSources TachoSources;

/* The collectors signal the eventfd @batch_fd when their queues should be emptied soon. */
TachoSources *tacho_sources_new (const TachoSamplerOptions *options, int batch_fd, GError **error);
void tacho_sources_free (TachoSources *self);

const TachoSamplerInfo *tacho_sources_get_info (TachoSources *self);

/* Of TachoCpuCollector. It only grows. */
GPtrArray *tacho_sources_get_collectors (TachoSources *self);

/* NULL once stopped. */
TachoTargetEvents *tacho_sources_get_events (TachoSources *self);

gboolean tacho_sources_start (TachoSources *self, GError **error);

/* Closes the events. Their last records and losses are then with the collectors. */
void tacho_sources_stop (TachoSources *self);

/* Samples the CPUs that have come online. */
void tacho_sources_check_cpus (TachoSources *self, gint64 now_ns);

/* Adds the note that says why this recording has time that was not sampled. */
void tacho_sources_note_unsampled (TachoSources *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoSources, tacho_sources_free)
