/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the converter of any format is given. */
#pragma once

#include "capture/writer.h"
#include "import/import.h"
#include "import/stream.h"

/* For the refusal of a file that is none of them. */
#define TACHO_NO_KNOWN_FORMAT "not a capture, perf.data, pprof, perf script text or folded stacks"

typedef struct
{
  const char *name; /* for messages */
  const TachoImportOptions *options;
  TachoStream *stream;      /* at the first byte, with any gzip undone */
  TachoStream *raw;         /* what lies below, by which progress is measured */
  int folder_fd;            /* the folder that the stream's file was found in, or -1 */
  struct timespec modified; /* of the input; zero unless that is a file */
} TachoImportJob;

void tacho_import_job_advance (const TachoImportJob *self, guint64 done_bytes, guint64 total_bytes);

/* The same for a converter that reads nothing but the stream. */
void tacho_import_job_tick (const TachoImportJob *self);

/* Replaces *@dict by an empty one if it has grown large, and then returns TRUE. */
gboolean tacho_import_renew_dict (TachoWriter *writer, TachoDict **dict);

void tacho_import_note (TachoWriter *writer, const char *key, const char *format, ...)
    G_GNUC_PRINTF (3, 4);
