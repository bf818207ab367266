/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Converts pprof's profile.proto. Each of its types of sample becomes a kind. */
#pragma once

#include "import/job.h"

#define TACHO_PPROF_MAX_MIB 512

/* @start is after any gzip is undone. */
gboolean tacho_pprof_recognizes (TachoCursor start);

/* Writes a capture to @fd. A damaged profile is refused, since its names come last. */
gboolean tacho_pprof_convert (const TachoImportJob *job, int fd, GError **error);
