/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Takes the MD5 of source files for which the compiler stated none, while their times still show
 * that they are what was compiled. A checkout or a copy changes the times, but not the sum.
 * Owned by the pipeline thread. */
#pragma once

#include "collector/files/blocking-io.h"
#include "symbolizer/protocol/name.h"

typedef struct TachoSourceSums TachoSourceSums;

TachoSourceSums *tacho_source_sums_new (TachoBlockingIo *io);
void tacho_source_sums_free (TachoSourceSums *self);

/* Gives @level a sum that lasts as long as @self, where it can have one. Returns FALSE while its
 * source is still being read. */
gboolean tacho_source_sums_improve_stamp (TachoSourceSums *self, TachoNameLevel *level);

/* Whether no source is being read any more. */
gboolean tacho_source_sums_are_ready (TachoSourceSums *self);
