/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What one worker has been told of one process: its mappings and its JIT files. */
#pragma once

#include "collector/workers/context.h"
#include "collector/workers/perf-map-finder.h"
#include "collector/workers/runtimes.h"
#include "collector/workers/supervisor.h"

typedef struct
{
  guint32 id;
  gint32 pid;
  guint32 maps_version; /* 0 while the worker does not have it */
  guint n_updates;      /* since all mappings were last sent */
  gboolean lacks_file;  /* one could not be opened, or not in time */
  gint64 next_scan_ns;  /* the process's, when its mappings were last sent */
  guint n_in_flight;    /* samples */

  const TachoRuntime *runtime;
  guint64 n_samples;
  gboolean has_anonymous_code;
  gboolean has_jitdump;
  gboolean has_perf_map;
  gboolean has_seen_jit_file;
  TachoPerfMap *perf_map;
  gint64 next_look_ns;
  GArray *unnamed; /* of TachoNameRequest: generated code that had no name when it was sampled */
} TachoMirror;

TachoMirror *tacho_mirror_new (const TachoProcess *process);
void tacho_mirror_free (TachoMirror *self);

/* Brings the worker up to date before a sample of @tid. FALSE if it did not take it all. */
gboolean tacho_mirror_sync (TachoMirror *self, TachoContext *context, TachoChannel *channel,
                            TachoProcess *process, gint32 tid, gint64 time_ns);

/* The worker is gone, and with it all that it was told. */
void tacho_mirror_reset (TachoMirror *self);

/* Asks again for the names that are missing, or notes which flag would have given them. */
void tacho_mirror_conclude (TachoMirror *self, TachoContext *context, TachoChannel *channel);
