/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What one worker has been told of one process: its mappings, its JIT files and its memory. */
#pragma once

#include "capture/runtimes.h"
#include "collector/workers/supervisor.h"

typedef struct
{
  TachoContext *context;
  TachoSupervisor *supervisor;
  guint32 id; /* of the address space in the worker */
  gint32 pid;
  guint32 maps_version; /* 0 until the mappings are sent */
  guint n_updates;      /* since all mappings were last sent */
  gboolean lacks_file;  /* one could not be opened, or not in time */
  gint64 next_scan_ns;  /* the process's, when its mappings were last sent */
  guint n_in_flight;    /* samples */

  const TachoRuntime *runtime;
  guint64 n_samples;
  gboolean reads_languages; /* its sampler does */
  gboolean has_jitdump;
  gboolean has_perf_map;
  TachoLoanState loan;   /* of its memory */
  gboolean needs_memory; /* it has anonymous code, or V8 */
  gboolean has_generated_frames;
  gboolean has_methods; /* that the worker has read from a JVM or V8 */
  TachoPerfMap *finder; /* NULL unless it has anonymous code */
  gboolean is_looking;
  gint64 next_look_ns;
  GArray *unnamed; /* of TachoNameRequest: generated code that had no name when it was sampled */
  gboolean is_concluding;
  TachoProcess *process; /* NULL once it is retired */
} TachoSpaceSync;

TachoSpaceSync *tacho_space_sync_new (TachoContext *context, TachoSupervisor *supervisor,
                                      TachoProcess *process);
void tacho_space_sync_free (TachoSpaceSync *self);

/* Brings the worker up to date before a sample of @tid. */
void tacho_space_sync_update (TachoSpaceSync *self, TachoProcess *process, gint32 tid,
                              gint64 time_ns);

/* Takes in the supervisor's `looked`. */
void tacho_space_sync_take_look (TachoSpaceSync *self, gboolean found);

/* Looks for a perf map once more. Then it asks again for the names that are missing, or notes which
 * flag would have given them. */
void tacho_space_sync_conclude (TachoSpaceSync *self);
