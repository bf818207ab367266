/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Chooses the file on this machine that stands for one that a perf.data names. It reads none of
 * them: the pipeline compares the build ID, once a worker has read that. */
#pragma once

#include "import/perf-fit.h"
#include "import/perf-places.h"

typedef struct
{
  const TachoPerfPlaces *places;
  const char *const *debug_dirs; /* may be NULL */
  gint64 written_ns;             /* when the perf.data was last written, or G_MAXINT64 */
  TachoPerfFit fit;
} TachoPerfFiles;

/* Gives @mmap the build ID that the header lists for its path, unless it has one. */
void tacho_perf_files_identify (const TachoPerfHeader *header, TachoMmapRecord *mmap);

/* Returns a descriptor, or -1 and the reason: TACHO_UNKNOWN_FILE_CHANGED if there is a file at the
 * path but cause to doubt it. */
int tacho_perf_files_open (TachoPerfFiles *self, const TachoMmapRecord *mmap, TachoUnknown *reason);

/* Whether the file that was opened for @mmap could be another build than the one that ran. */
gboolean tacho_perf_files_is_unverified (const TachoPerfFiles *self, const TachoMmapRecord *mmap);

int tacho_perf_files_open_map (const TachoPerfPlaces *places, gint32 pid);
