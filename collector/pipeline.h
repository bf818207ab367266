/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns records in time order into a capture: tracker, workers, writer.
 * It has no thread of its own. A recording drives it with live records, an import with old ones. */
#pragma once

#include "capture/writer.h"
#include "collector/pipeline-options.h"

typedef struct
{
  guint64 samples;
  guint64 lost; /* samples, for any reason */
  guint64 truncated;
  guint64 unwritten; /* samples that are neither in a capture yet, nor counted as lost */
  guint64 bytes;     /* of the current capture */
  guint workers;
} TachoCounters;

typedef struct TachoPipeline TachoPipeline;

/* What @options points to must outlive the pipeline. */
TachoPipeline *tacho_pipeline_new (const TachoPipelineOptions *options);
void tacho_pipeline_free (TachoPipeline *self);

/* Starts a capture on @fd, which the caller keeps open until that capture is finished. */
gboolean tacho_pipeline_begin (TachoPipeline *self, int fd, GError **error);

/* For the description, notes and the clock. */
TachoWriter *tacho_pipeline_get_writer (TachoPipeline *self);

void tacho_pipeline_feed (TachoPipeline *self, const TachoRecord *record);

/* The rest, up to tacho_pipeline_finish, is for live recordings. */

/* Says, before any record, that the sampler does not copy a process's arguments. */
void tacho_pipeline_seek_arguments (TachoPipeline *self);

/* A TachoEarlyFunc: the one function here that any thread may call. */
void tacho_pipeline_preview (TachoRecord *record, gpointer data);

/* Readable when tacho_pipeline_advance has replies to take, or a file to pass on. */
int tacho_pipeline_get_fd (const TachoPipeline *self);

/* Whether that descriptor can be left alone until the next batch. Waking a thread whose caches
 * have gone cold costs as much as several samples. */
gboolean tacho_pipeline_can_wait (const TachoPipeline *self);

/* Takes the workers' replies, which frees the room of their stacks, and sends nothing. */
void tacho_pipeline_receive (TachoPipeline *self);

/* As tacho_warm_up. */
void tacho_pipeline_warm_up (TachoPipeline *self, const gint32 *pids, guint n_pids,
                             gboolean with_maps);

/* Learns now, while it lives, whose a process is and, @with_maps, what it has mapped. */
void tacho_pipeline_adopt (TachoPipeline *self, gint32 pid, gint64 time_ns, gboolean with_maps);

/* Takes the workers' replies and lets go of what is over. No record older than @horizon_ns will
 * be fed any more. Returns whether replies are still to come. */
gboolean tacho_pipeline_advance (TachoPipeline *self, gint64 horizon_ns);

/* Whether batches should be short. A perf map's lines are dated by when they are read, and
 * generated code can be read only while it is there. */
gboolean tacho_pipeline_follows_generated_code (const TachoPipeline *self);

/* Waits a while for the outstanding stacks and function names, but not for a stuck worker. */
void tacho_pipeline_settle (TachoPipeline *self);

/* Completes the capture after settling, so that another can begin. The next one gets the samples of
 * a stuck worker, and counts those as lost that could not be written. */
gboolean tacho_pipeline_cut (TachoPipeline *self, GError **error);

/* Waits for the outstanding stacks and names, then completes the capture. */
gboolean tacho_pipeline_finish (TachoPipeline *self, GError **error);

TachoCounters tacho_pipeline_get_counters (TachoPipeline *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoPipeline, tacho_pipeline_free)
