/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The BPF programs for waits: the scheduler's hooks, and the visitor of tasks that still wait.
 * They write to the sampler's rings. */
#pragma once

#include "collector/loader/sampler-loader.h"

typedef struct TachoBpfWaits TachoBpfWaits;

/* The target is that of @sampler's filter, or with @has_cgroup the one that is set, or else every
 * task. Once it is freed, @sampler must hear of no more interpreters. */
TachoBpfWaits *tacho_bpf_waits_new (TachoBpfSampler *sampler, gboolean has_cgroup, GError **error);
void tacho_bpf_waits_free (TachoBpfWaits *self);

/* Shared with the programs. */
TachoBpfWaitControl *tacho_bpf_waits_get_control (TachoBpfWaits *self);

void tacho_bpf_waits_set_cgroup (TachoBpfWaits *self, int cgroup_fd);

gboolean tacho_bpf_waits_attach (TachoBpfWaits *self, GError **error);
void tacho_bpf_waits_detach (TachoBpfWaits *self);

/* Returns a descriptor whose reading runs the visitor, or -1. A read gives 0 at the end of the
 * tasks, and EAGAIN for the next to go on. Any thread may call this. */
int tacho_bpf_waits_open_pass (TachoBpfWaits *self);
