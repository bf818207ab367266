/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the converter of any format is given. */
#pragma once

#include "import/import.h"
#include "import/stream.h"

typedef struct
{
  const char *name; /* for messages */
  const TachoImportOptions *options;
  TachoStream *stream; /* at the first byte, with any gzip undone */
  TachoStream *raw;    /* what lies below, by which progress is measured */
  int folder_fd;       /* the folder that the stream's file was found in, or -1 */
} TachoImportJob;

static inline void
tacho_import_job_advance (const TachoImportJob *self, guint64 done_bytes, guint64 total_bytes)
{
  if (self->options->progress != NULL)
    self->options->progress (self->options->progress_data, self->name, done_bytes, total_bytes);
}

/* For a converter that reads nothing but the stream. */
static inline void
tacho_import_job_tick (const TachoImportJob *self)
{
  tacho_import_job_advance (self, tacho_stream_get_offset (self->raw),
                            tacho_stream_get_size (self->raw));
}
