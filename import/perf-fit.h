/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Asks a worker whether a file has its code where a recording says that it was mapped from. */
#pragma once

#include "collector/record.h"
#include "collector/workers/client.h"

typedef struct
{
  TachoWorker *worker; /* started for the first question */
  guint32 n_asked;
  TachoUnknown answer;
} TachoPerfFit;

/* FALSE also if the worker fails. @self starts as zeroes. */
gboolean tacho_perf_fit_check (TachoPerfFit *self, int fd, const TachoMmapRecord *mmap);
void tacho_perf_fit_clear (TachoPerfFit *self);
