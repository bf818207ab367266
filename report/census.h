/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What kinds of process a profile's samples are of. The stacks cannot tell that: one that is cut
 * short in generated code has no frame of its runtime, and a profile's rows may have no tasks. */
#pragma once

#include "capture/event.h"
#include "capture/runtimes.h"

typedef struct TachoCensus TachoCensus;

TachoCensus *tacho_census_new (const TachoDict *dict);
void tacho_census_free (TachoCensus *self);

/* Takes the samples that pass the filter, and all mmap events. */
void tacho_census_add (TachoCensus *self, const TachoEvent *event);

/* Whether a process of @runtime has samples. */
gboolean tacho_census_has_runtime (const TachoCensus *self, const TachoRuntime *runtime);

/* The runtime to which @n_samples in generated code must belong: the only one with that many
 * samples, or with that many truncated ones if they @are_truncated. NULL if that is in doubt.
 * An interpreter that is not known to have a JIT counts only by its truncated samples. */
const TachoRuntime *tacho_census_find_generator (const TachoCensus *self, guint64 n_samples,
                                                 gboolean are_truncated);

/* How many samples are of processes in containers. */
guint64 tacho_census_count_contained (const TachoCensus *self);
