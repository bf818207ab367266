/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a perf.data says about its recording. A file has it before and after the records; in pipe
 * mode it comes as records, so it grows while they are read. */
#pragma once

#include "import/perf-events.h"
#include "import/stream.h"

#define TACHO_PERF_MAX_SECTION (32 * 1024 * 1024) /* of those that are read */
#define TACHO_PERF_MAX_TABLES (32 * 1024 * 1024)  /* the memory for build IDs and cgroups */
#define TACHO_PERF_TO_THE_END G_MAXUINT64

typedef struct
{
  guint8 bytes[TACHO_MAX_BUILD_ID_SIZE];
  guint8 size;
} TachoBuildId;

typedef struct
{
  gboolean swapped;
  gboolean pipe_mode;
  gboolean unfinished;    /* the recorder never came back to complete the header */
  gboolean lost_features; /* some of the sections after the records are missing or damaged */
  gboolean in_folder;     /* the samples are in files beside this one */
  guint64 data_end;       /* an offset, or TACHO_PERF_TO_THE_END */
  TachoPerfEvents events;

  /* NULL or 0 when not stated. */
  char *host;
  char *kernel;
  char *machine; /* as from uname -m */
  char *command;
  guint32 n_cpus;
  gboolean has_clock;
  gint64 wall_offset_ns;

  GHashTable *build_ids; /* from path to TachoBuildId */
  GHashTable *cgroups;   /* from a pointer to the 64-bit id, to the path */
  gsize tables_size;
} TachoPerfHeader;

/* Each needs the first 16 bytes. */
gboolean tacho_perf_recognizes (TachoCursor start);
gboolean tacho_perf_is_pipe_mode (TachoCursor start);

/* Leaves @stream at the first record. Unless in pipe mode, it must be a whole regular file.
 * @self starts zeroed, and needs clearing even after a failure. */
gboolean tacho_perf_header_read (TachoPerfHeader *self, TachoStream *stream, GError **error);
void tacho_perf_header_clear (TachoPerfHeader *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (TachoPerfHeader, tacho_perf_header_clear)
