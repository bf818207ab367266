/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the CPU time of a command or of pids that no sample stands for. Events that follow tasks
 * start a new period in each task, end at a setuid exec, and may be barred from the kernel. Any
 * timer skips periods when it is late. */
#pragma once

#include "collector/sampling/sampler.h"

typedef struct TachoCoverage TachoCoverage;

TachoCoverage *tacho_coverage_new (const TachoTarget *target, const TachoSamplerInfo *info);
void tacho_coverage_free (TachoCoverage *self);

/* Counts from now on. */
void tacho_coverage_start (TachoCoverage *self);

/* Takes note of how much CPU time the kernel has accounted to the target. @counted_ns is what its
 * events have counted, or 0 if that cannot be trusted. */
void tacho_coverage_read (TachoCoverage *self, guint64 counted_ns);

void tacho_coverage_add_sample (TachoCoverage *self, guint64 weight_ns);

/* Once all samples up to the last reading are added: the time that has gone missing since this
 * last returned any. It is 0 while that is too little to matter. */
guint64 tacho_coverage_take_missing_ns (TachoCoverage *self);
