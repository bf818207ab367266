/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/sampling/ring-sizes.h"

#define KIB ((gsize) 1024)
#define MIB (1024 * KIB)

#define ALL_RINGS_SIZE                                                                             \
  (256 * MIB) /* over all CPUs, unless there are over 6,000, or 2,000 with pages of 64 KiB */
#define MIN_RING_SIZE (32 * KIB)
#define MIN_PROCESS_RING_SIZE (4 * KIB)
#define PROCESS_RING_SIZE (256 * KIB)
#define TYPICAL_STACK_SIZE (64 * KIB) /* on the safe side: most are under 10 KiB */
#define MIN_PERF_SAMPLES 32 /* at a low rate, for a collector that a busy machine starves */
#define RINGS_PER_SECOND 16 /* so a collector may be late by about 45 ms */

static gsize
power_of_two (gsize at_least)
{
  return (gsize) 1 << g_bit_storage (at_least - 1);
}

/* The largest ring for samples with which all rings stay within the bound. That for process records
 * is a quarter of it at most, or one page. */
static gsize
largest_ring_size (guint n_cpus, gsize page_size)
{
  gsize share = MAX (ALL_RINGS_SIZE / n_cpus, 2 * page_size);

  return MAX (power_of_two (share - CLAMP (share / 5, page_size, PROCESS_RING_SIZE) + 1) / 2,
              MIN_RING_SIZE);
}

static gsize
sample_ring_size (const TachoSamplerOptions *options, gboolean bpf, gsize stack_limit)
{
  gsize wanted = MIN (stack_limit, TYPICAL_STACK_SIZE) * options->frequency / RINGS_PER_SECOND;

  /* perf charges every sample the whole copy, so its rings fill much faster than BPF's. */
  gsize most = bpf ? 8 * MIB : 16 * MIB;
  gsize least = bpf ? (stack_limit + TACHO_BPF_SAMPLE_OVERHEAD) * 3 / 2 : 0;

  if (!bpf && !options->always_on)
    wanted = MAX (wanted, MIN_PERF_SAMPLES * stack_limit);
  return power_of_two (MAX (MIN (wanted, most), MAX (least, 512 * KIB)));
}

gboolean
tacho_ring_sizes_choose (TachoRingSizes *sizes, const TachoSamplerOptions *options, gboolean bpf,
                         guint n_cpus, gsize page_size, guint halvings)
{
  TachoStreamOptions *process = &sizes->streams[TACHO_STREAM_PROCESS];
  TachoStreamOptions *samples = &sizes->streams[TACHO_STREAM_SAMPLES];
  gsize limit = options->stack_limit > 0 ? options->stack_limit
                : options->always_on     ? TACHO_ALWAYS_ON_BPF_STACK_LIMIT
                                         : TACHO_DEFAULT_BPF_STACK_LIMIT;
  gsize ring_size, process_size;

  limit = (MIN (limit, bpf ? TACHO_MAX_STACK_LIMIT : TACHO_MAX_PERF_STACK_LIMIT) + 7) & ~(gsize) 7;
  ring_size = MIN (sample_ring_size (options, bpf, limit), largest_ring_size (n_cpus, page_size));

  /* A BPF ring does not count as locked memory. */
  samples->ring_size = bpf ? ring_size : ring_size >> halvings;

  /* A short job's cgroup and program may be gone within the second. The history wakes for its
   * samples to look them up, which unlike a wake for each exec has a bounded cost. Only the BPF
   * sampler can tell those of a job that it has seen. */
  samples->wakeup_size = options->always_on && !bpf ? 1 : samples->ring_size / 4;
  sizes->stack_limit =
      MIN (limit, bpf ? (ring_size / 3 * 2 - TACHO_BPF_SAMPLE_OVERHEAD) & ~(gsize) 7
                      : samples->ring_size / 4);
  sizes->is_limit_lowered = bpf && sizes->stack_limit < options->stack_limit;
  process_size = MIN (PROCESS_RING_SIZE, samples->ring_size / 4) >> (bpf ? halvings : 0);
  process->ring_size = MAX (process_size, page_size);
  process->wakeup_size = options->always_on ? process->ring_size / 4 : 1;

  /* Queues take memory only while they are full. */
  samples->queue_size = MAX (2 * ring_size, options->always_on ? 2 * MIB : 8 * MIB);
  samples->queue_size = MAX (MIN (samples->queue_size, 16 * MIB), ring_size);
  process->queue_size = options->always_on ? 2 * MIB : 8 * MIB;
  samples->batch_size = samples->queue_size / 8;
  process->batch_size = process->queue_size / 32; /* a record grows some fourfold in its queue */

  return samples->ring_size >= MAX (MIN_RING_SIZE, page_size) &&
         process_size >= MIN_PROCESS_RING_SIZE;
}
