/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel's side of a sampler: picks BPF or perf, sizes the rings, and opens a collector for
 * each CPU, also for one that comes later, and the events on the target. */
#pragma once

#include "collector/sampling/target-events.h"
#include "collector/sampling/wait-sampler.h"

typedef struct TachoSamplerSetup TachoSamplerSetup;

TachoSamplerSetup *tacho_sampler_setup_new (const TachoSamplerOptions *options,
                                            TachoBatchClock *clock, GError **error);
void tacho_sampler_setup_free (TachoSamplerSetup *self);

const TachoSamplerInfo *tacho_sampler_setup_get_info (TachoSamplerSetup *self);

/* Of TachoCpuCollector. It only grows. */
GPtrArray *tacho_sampler_setup_get_collectors (TachoSamplerSetup *self);

/* NULL with the perf sampler. */
TachoBpfSampler *tacho_sampler_setup_get_bpf (TachoSamplerSetup *self);

/* NULL without waits. */
TachoWaitSampler *tacho_sampler_setup_get_waits (TachoSamplerSetup *self);

/* NULL once stopped. */
TachoTargetEvents *tacho_sampler_setup_get_events (TachoSamplerSetup *self);

gboolean tacho_sampler_setup_start (TachoSamplerSetup *self, GError **error);

/* Closes the events. Their last records and losses are then with the collectors. */
void tacho_sampler_setup_stop (TachoSamplerSetup *self);

/* Call it after tacho_target_events_refresh. */
void tacho_sampler_setup_follow_cgroup (TachoSamplerSetup *self);

/* Samples the CPUs that have come online. */
void tacho_sampler_setup_check_cpus (TachoSamplerSetup *self, gint64 now_ns);

/* Adds the note that says why this recording has time that was not sampled. */
void tacho_sampler_setup_note_unsampled (TachoSamplerSetup *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoSamplerSetup, tacho_sampler_setup_free)
