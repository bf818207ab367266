/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Samples the time that the target's threads spend off the CPU. The scheduler's hooks take the
 * waits that end, and a thread of its own runs the visitor for those that last. */
#pragma once

#include "collector/loader/sampler-loader.h"
#include "collector/sampling/batch-clock.h"

typedef struct
{
  TachoBpfSampler *bpf;
  TachoBatchClock *clock;
  guint frequency;
  guint n_cpus;
  gsize ring_size;
  gboolean has_cgroup;
  gboolean always_on;
} TachoWaitOptions;

typedef struct TachoWaitSampler TachoWaitSampler;

TachoWaitSampler *tacho_wait_sampler_new (const TachoWaitOptions *options, GError **error);

/* It does not wait long for a visitor that is stuck in reading a task's memory. */
void tacho_wait_sampler_free (TachoWaitSampler *self);

/* Before the start, and whenever it may have changed. -1 is ignored. */
void tacho_wait_sampler_set_cgroup (TachoWaitSampler *self, int cgroup_fd);

gboolean tacho_wait_sampler_start (TachoWaitSampler *self, GError **error);
void tacho_wait_sampler_stop (TachoWaitSampler *self);

/* Takes each record that has a stack, and the end of each batch. By these it sets its pace. */
void tacho_wait_sampler_count (TachoWaitSampler *self, const TachoWaitRecord *record);
void tacho_wait_sampler_end_batch (TachoWaitSampler *self);

/* These three are as in sampler.h. */
void tacho_wait_sampler_catch_up (TachoWaitSampler *self);
gboolean tacho_wait_sampler_is_catching_up (TachoWaitSampler *self);
void tacho_wait_sampler_renew_stacks (TachoWaitSampler *self);
