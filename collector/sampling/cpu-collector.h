/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One CPU's rings in the kernel, and the thread that moves their records to queues.
 * The thread wakes when a ring fills up, a process record comes, or the sampler asks for what has
 * gathered. The thread of a CPU that has nothing in its rings never runs. */
#pragma once

#include "collector/loader/sampler-loader.h"
#include "collector/sampling/batch-clock.h"
#include "collector/sampling/booster.h"
#include "collector/sampling/perf-decode.h"
#include "collector/sampling/perf-event.h"
#include "collector/sampling/sampler.h"

/* Process records have their own ring and queue, so that samples cannot push them out. */
typedef enum
{
  TACHO_STREAM_PROCESS,
  TACHO_STREAM_SAMPLES,
  TACHO_N_STREAMS,
} TachoStream;

typedef struct
{
  gsize ring_size;
  gsize wakeup_size; /* how full the ring gets before the thread wakes */
  gsize batch_size;  /* how much it reads before it asks for a batch */
  gsize queue_size;
  TachoPerfLayout layout;
} TachoStreamOptions;

typedef struct
{
  TachoPerfPlan plan;
  TachoStreamOptions streams[TACHO_N_STREAMS];
  TachoBpfSampler *bpf; /* the source of samples, or NULL for perf */
  gsize max_sample_size;
  TachoEarlyFunc early;
  gpointer early_data;
  gboolean always_on; /* keep the usual priority, and let process records wait */
  TachoBatchClock *clock;
  TachoBooster *booster; /* or NULL */
} TachoCollectorOptions;

typedef struct TachoCpuCollector TachoCpuCollector;

/* @options must outlive it. Fails with TACHO_ERROR_NO_SPACE when locked memory is short. */
TachoCpuCollector *tacho_cpu_collector_new (const TachoCollectorOptions *options, guint cpu,
                                            GError **error);

void tacho_cpu_collector_free (TachoCpuCollector *self);

gboolean tacho_cpu_collector_start (TachoCpuCollector *self, GError **error);

/* Waits for the thread to empty the rings a last time. */
void tacho_cpu_collector_stop (TachoCpuCollector *self);

guint tacho_cpu_collector_get_cpu (const TachoCpuCollector *self);
gboolean tacho_cpu_collector_is_mirrored (const TachoCpuCollector *self);

/* For PERF_EVENT_IOC_SET_OUTPUT. */
int tacho_cpu_collector_get_output_fd (const TachoCpuCollector *self, TachoStream stream);

/* Holds TachoQueued, for the owner to read. */
TachoRing *tacho_cpu_collector_get_queue (TachoCpuCollector *self, TachoStream stream);

/* Has the thread empty the rings into the queues. The clock tells when it has. */
void tacho_cpu_collector_ask (TachoCpuCollector *self);

/* Gives the losses since the last call. */
void tacho_cpu_collector_take_losses (TachoCpuCollector *self, guint64 losses[TACHO_N_LOSSES]);

/* Takes in an event's own count of lost records, as it is closed. */
void tacho_cpu_collector_add_final_count (TachoCpuCollector *self, TachoStream stream,
                                          guint64 lost);
