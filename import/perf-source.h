/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The records of a perf.data in time order, be it one file or the folder of `perf record --threads`
 * with a file for each thread. */
#pragma once

#include "import/job.h"
#include "import/perf-reorder.h"

#define TACHO_PERF_MAX_FILES 8192

typedef struct TachoPerfSource TachoPerfSource;

/* Borrows both. Reads up to the first record, so that @header is filled in pipe mode too. */
TachoPerfSource *tacho_perf_source_new (const TachoImportJob *job, TachoPerfHeader *header,
                                        GError **error);
void tacho_perf_source_free (TachoPerfSource *self);

/* As tacho_perf_reorder_take. Returns FALSE at the end, and past a limit, which sets @error. */
gboolean tacho_perf_source_next (TachoPerfSource *self, TachoPerfItem *item, GError **error);

/* Over all files. */
TachoPerfReorderStats tacho_perf_source_get_stats (const TachoPerfSource *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoPerfSource, tacho_perf_source_free)
