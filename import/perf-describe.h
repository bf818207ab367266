/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The description and the warnings of a capture that was made from perf.data. */
#pragma once

#include "capture/writer.h"
#include "import/perf-kernel.h"
#include "import/perf-reorder.h"

/* What came to light during a conversion. */
typedef struct
{
  TachoPerfReorderStats stats;
  TachoPerfKernelState kernel;
  gboolean foreign_stacks; /* copied stacks of a processor that cannot be unwound */
  gboolean doubted_files;  /* files without a build ID that were found and not used */
} TachoPerfFindings;

void tacho_perf_describe (TachoWriter *writer, const char *name, const TachoPerfHeader *header,
                          const TachoPerfFindings *findings);
