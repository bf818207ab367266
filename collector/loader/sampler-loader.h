/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The BPF program that takes a sample when a perf event overflows, and its ring on each CPU. */
#pragma once

#include "base/ring.h"
#include "collector/bpf/shared.h"
#include "collector/loader/filter-loader.h"
#include "collector/record.h"
#include "symbolizer/protocol/terms.h"

/* rustc has a single frame of over 512 KiB. The second is the most that fits a 1 MiB ring. */
#define TACHO_DEFAULT_BPF_STACK_LIMIT (1024 * 1024)
#define TACHO_ALWAYS_ON_BPF_STACK_LIMIT (640 * 1024)

/* The most that a record exceeds the stack limit by, without an interpreter's frames. */
#define TACHO_BPF_SAMPLE_OVERHEAD (12 * 1024)

typedef struct
{
  const char *kind; /* for TachoSampleRecord */
  gsize stack_limit;
  gsize ring_size;
  gsize wakeup_size;       /* a ring wakes its reader when it holds this much */
  gboolean wakes_for_news; /* and for a sample of a process that it has not seen like this */
  gboolean has_kernel;
  guint32 wait_period_ns;       /* the sampling period if waits are to be recorded, or 0 */
  const char *command;          /* that is about to run, or NULL */
  const TachoBpfFilter *filter; /* or NULL to sample every task that the event sees */
} TachoBpfOptions;

typedef struct TachoBpfSampler TachoBpfSampler;

/* The message of a failure completes "BPF is not used: ". */
TachoBpfSampler *tacho_bpf_sampler_new (const TachoBpfOptions *options, GError **error);
void tacho_bpf_sampler_free (TachoBpfSampler *self);

/* For PERF_EVENT_IOC_SET_BPF. */
int tacho_bpf_sampler_get_program_fd (const TachoBpfSampler *self);

/* What the programs for waits build on. All is borrowed. */
typedef struct
{
  struct bpf_object *object;
  const TachoBpfSettings *settings;
  struct TachoBpfInterpreters *interpreters;
} TachoBpfSamplerParts;

TachoBpfSamplerParts tacho_bpf_sampler_get_parts (const TachoBpfSampler *self);

/* Returns the descriptor of a new ring for @cpu, for the caller to map, poll and close; or -1. */
int tacho_bpf_sampler_add_ring (TachoBpfSampler *self, guint cpu, GError **error);

/* Waits until the program sees the rings that were added. */
gboolean tacho_bpf_sampler_wait_for_rings (TachoBpfSampler *self, GError **error);

/* How many samples have found no room on @cpu. Any thread may call this and the next. */
guint64 tacho_bpf_sampler_get_drops (const TachoBpfSampler *self, guint cpu);

/* Has the samples of @tid leave out @gap from now on. */
void tacho_bpf_sampler_set_gap (TachoBpfSampler *self, gint32 tid, const TachoStackGap *gap);

/* Has the samples of the image, and of later runs of the program, bring this interpreter's frames.
 */
gboolean tacho_bpf_sampler_set_interpreter (TachoBpfSampler *self, TachoImageKeys keys,
                                            const TachoInterpreterNews *news, GError **error);

/* @out borrows from @raw. Returns FALSE if the sizes in it make no sense. */
gboolean tacho_bpf_sampler_decode (const TachoBpfSampler *self, const TachoRingRecord *raw,
                                   TachoRecord *out, guint64 *event_id);
