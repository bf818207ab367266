/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Chooses the file on this machine that stands for one that a perf.data names. It reads none of
 * them: the pipeline compares the build ID, once a worker has read that. */
#pragma once

#include "import/perf-places.h"

/* Gives @mmap the build ID that the header lists for its path, unless it has one. */
void tacho_perf_files_identify (const TachoPerfHeader *header, TachoMmapRecord *mmap);

/* Returns a descriptor, or -1 and the reason: TACHO_UNKNOWN_FILE_CHANGED if there is a file at the
 * path but cause to doubt it. @written_ns is when the perf.data was last written, or G_MAXINT64. */
int tacho_perf_files_open (const TachoPerfPlaces *places, const char *const *debug_dirs,
                           gint64 written_ns, const TachoMmapRecord *mmap, TachoUnknown *reason);

int tacho_perf_files_open_map (const TachoPerfPlaces *places, gint32 pid);
