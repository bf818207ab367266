/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Opens whatever profile people have, recognised by content: a capture, perf.data, pprof, the text
 * of `perf script` or folded text. All but the first are converted into a scratch capture, so every
 * reader sees the same thing. */
#pragma once

#include "capture/reader.h"
#include "collector/workers/client.h"

/* Called often during a conversion. @total_bytes is 0 when it is not known, as for a pipe.
 * The last call, which also follows a failure, has a NULL @name. */
typedef void (*TachoImportProgress) (gpointer data, const char *name, guint64 done_bytes,
                                     guint64 total_bytes);

/* Zeroes are the defaults. All but the progress concern perf.data and pprof only. */
typedef struct
{
  const char *symfs;             /* the root of the recorded machine's files, or NULL for / */
  const char *const *debug_dirs; /* may be NULL */
  gboolean no_inline;
  TachoUnwindMode unwind;
  TachoImportProgress progress; /* may be NULL */
  gpointer progress_data;
} TachoImportOptions;

/* @path is a file, a pipe, "-" for standard input, or the folder of `perf record --threads`.
 * @options may be NULL. Warnings, such as for a file that was cut short, are the reader's notes.
 * Text and perf.data without clock data have no wall time: see the meta key "clock". */
TachoReader *tacho_import_open (const char *path, const TachoImportOptions *options,
                                TachoDict *dict, GError **error);
