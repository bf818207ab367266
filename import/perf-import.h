/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Converts perf.data, as one more source of records for collector/pipeline.h. */
#pragma once

#include "import/job.h"

/* The pipeline remembers every file that was mapped. This is room for about 200,000. */
#define TACHO_PERF_MAX_MAPPED_FILES_SIZE (96 * 1024 * 1024)

/* Writes a capture to @fd. Unless it is in pipe mode, the job's stream must be a regular file. */
gboolean tacho_perf_convert (const TachoImportJob *job, int fd, GError **error);
