/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Samples a target on every online CPU, with a collector thread for each, and gives the records
 * of all CPUs as one stream in time order. Its functions belong to one thread at a time. */
#pragma once

#include "collector/record.h"
#include "symbolizer/protocol/terms.h"

#define TACHO_DEFAULT_FREQUENCY 999

typedef enum
{
  TACHO_TARGET_COMMAND, /* pids[0] is waiting to exec: from then on, it and its descendants */
  TACHO_TARGET_PIDS,    /* their present and future threads and future children */
  TACHO_TARGET_CGROUP,
  TACHO_TARGET_ALL,
} TachoTargetKind;

typedef struct
{
  TachoTargetKind kind;
  const gint32 *pids;
  guint n_pids;
  const char *cgroup_dir; /* a folder of the cgroup v2 file system */
  guint n_optional;       /* so many of the last pids were found by a search, and may have ended */
  gboolean with_children; /* also the descendants of the pids that already run */
} TachoTarget;

static inline gboolean
tacho_target_has_pids (const TachoTarget *target)
{
  return target->kind == TACHO_TARGET_COMMAND || target->kind == TACHO_TARGET_PIDS;
}

typedef enum
{
  TACHO_SAMPLER_AUTO,
  TACHO_SAMPLER_BPF,
  TACHO_SAMPLER_PERF,
} TachoSamplerKind;

/* Sees each record on its CPU's thread as soon as it is read, before ordering delays it, so that a
 * file can be opened while its process lives. It may set a sample's `stored`, whose reference the
 * sampler then holds. Must not block. */
typedef void (*TachoEarlyFunc) (TachoRecord *record, gpointer data);

typedef struct
{
  TachoTarget target;
  TachoSamplerKind kind;
  const char *event;   /* NULL for cpu-clock */
  guint frequency;     /* in Hz */
  gsize stack_limit;   /* in bytes; 0 for the sampler's default */
  gboolean user_only;  /* leave out the kernel even where it is allowed */
  gboolean wall;       /* sample waits too */
  gboolean always_on;  /* always on: small rings, rare wake-ups, records up to a second late */
  guint max_events;    /* descriptors, for the target's threads on all CPUs; 0 for no limit */
  const char *command; /* the line of one that is about to run, as a hint; or NULL */
  TachoEarlyFunc early;
  gpointer early_data;
} TachoSamplerOptions;

typedef struct
{
  const char *sampler;  /* "bpf" or "perf" */
  const char *fallback; /* why not BPF, or NULL */
  const char *ring;     /* "double-mapped" or "copy-on-wrap" */
  const char *event;
  gsize ring_size; /* for samples, on each CPU */
  gsize stack_limit;
  guint n_cpus;
  guint frequency;
  gboolean has_kernel;
  gboolean has_waits;
  gboolean follows_tasks; /* each task has a sampling period of its own, as against each CPU */
  const GPtrArray *notes; /* of TachoNote; tacho_sampler_next may add more */
} TachoSamplerInfo;

typedef struct TachoSampler TachoSampler;

/* Opens the events without enabling them, and keeps nothing that @options points to.
 * Fails with TACHO_ERROR_PERMISSION when the kernel refuses this user. */
TachoSampler *tacho_sampler_new (const TachoSamplerOptions *given, GError **error);
void tacho_sampler_free (TachoSampler *self);

const TachoSamplerInfo *tacho_sampler_get_info (TachoSampler *self);

gboolean tacho_sampler_start (TachoSampler *self, GError **error);

/* Disables the events. tacho_sampler_next then gives all that is left, the last losses too. */
void tacho_sampler_stop (TachoSampler *self);

/* Readable when tacho_sampler_next has something to do. */
int tacho_sampler_get_fd (TachoSampler *self);

/* Returns the oldest record that no CPU can still precede, borrowed until the next call.
 * NULL ends a batch, or means that none is ready. It never waits.
 * Samples with pid 0 are of the idle task. */
const TachoRecord *tacho_sampler_next (TachoSampler *self);

/* Whether a batch has begun, and will be ready once the CPUs' threads have done their part. */
gboolean tacho_sampler_awaits_cpus (const TachoSampler *self);

/* Has the samples of @tid leave out @gap from now on, if this sampler can. */
void tacho_sampler_set_gap (TachoSampler *self, gint32 tid, const TachoStackGap *gap);

/* Has the samples of such a process bring the interpreter's frames from now on. */
void tacho_sampler_set_interpreter (TachoSampler *self, TachoImageKeys keys,
                                    const TachoInterpreterNews *news);

/* Has the time taken that unfinished waits have lasted up to now. That takes some batches. */
void tacho_sampler_catch_up_waits (TachoSampler *self);
gboolean tacho_sampler_is_catching_up (TachoSampler *self);

/* Has the stacks of unfinished waits copied again, since one is missing. */
void tacho_sampler_renew_wait_stacks (TachoSampler *self);

/* Has the next batch begin within 50 ms. */
void tacho_sampler_hurry (TachoSampler *self);

/* Waits for the CPUs' threads, so that the next batch is ready and reaches up to now. */
void tacho_sampler_sync (TachoSampler *self);

/* After a batch: no record that is older than this will come. */
gint64 tacho_sampler_get_horizon_ns (TachoSampler *self);

/* After a batch: whether every task of a command or pid target has exited. */
gboolean tacho_sampler_is_target_gone (TachoSampler *self);

/* Whether the target has pids, and those processes have exited. Descendants may live on. */
gboolean tacho_sampler_have_pids_exited (TachoSampler *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoSampler, tacho_sampler_free)
