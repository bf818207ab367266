/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How large the rings and queues of a sampler are. */
#pragma once

#include "collector/sampling/cpu-collector.h"

typedef struct
{
  gsize stack_limit;
  gboolean is_limit_lowered; /* below what was asked for, since there are so many CPUs */
  TachoStreamOptions streams[TACHO_N_STREAMS]; /* all but the layouts */
} TachoRingSizes;

/* With the rings halved @halvings times, for when locked memory is short. Returns FALSE if that
 * would make them useless. */
gboolean tacho_ring_sizes_choose (TachoRingSizes *sizes, const TachoSamplerOptions *options,
                                  gboolean bpf, guint n_cpus, gsize page_size, guint halvings);
