/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A recording made for a caller. It samples into a file of the daemon's, so that no caller can
 * hold it up, and a thread of its own sees it through until it is discarded or expires.
 * Any thread may call it. */
#pragma once

#include "collector/recording.h"
#include "daemon/bus/caller-fd.h"
#include "daemon/bus/caller.h"

typedef struct
{
  TachoRecordingOptions recording;
  gint64 window_ns;          /* 0 keeps everything */
  gint64 keep_ns;            /* for how long after its end it can be read */
  gboolean listed;           /* it has an object on the bus */
  gboolean until_disconnect; /* it is stopped and discarded when its caller leaves the bus */
} TachoJobOptions;

typedef struct TachoJob TachoJob;

/* Called last, on the job's thread. */
typedef void (*TachoJobFunc) (gpointer data, TachoJob *job);

TachoJob *tacho_job_new (TachoCaller *caller, const TachoJobOptions *options, TachoJobFunc expired,
                         gpointer data);
TachoJob *tacho_job_ref (TachoJob *self);
void tacho_job_unref (TachoJob *self);

/* Starts sampling. Nothing can be read until tacho_job_run, which takes @output (may be NULL) and
 * keeps it up to date. */
gboolean tacho_job_open (TachoJob *self, const TachoRecordingOptions *options, GError **error);
gboolean tacho_job_run (TachoJob *self, TachoCallerFd *output, GError **error);

guint32 tacho_job_get_uid (const TachoJob *self);

/* NULL unless it is listed, has begun to run and is not discarded. Lasts as long as the job. */
const char *tacho_job_get_path (TachoJob *self);

/* Whether it has yet to end, its output included. */
gboolean tacho_job_is_running (TachoJob *self);

/* Whether a connected caller means to read it and then discard it. */
gboolean tacho_job_is_awaited (TachoJob *self);

/* The properties of org.tacho.Recording1, as a floating a{sv}. */
GVariant *tacho_job_get_properties (TachoJob *self);

/* Sends the Finished signal to @caller too. */
void tacho_job_add_watcher (TachoJob *self, TachoCaller *caller);

/* These two return at once. Discarding also gives up on the output. */
void tacho_job_stop (TachoJob *self);

/* The same for the daemon's own end, of which the capture gets a note. */
void tacho_job_interrupt (TachoJob *self);
void tacho_job_discard (TachoJob *self);

/* Blocks until it has ended, and says how. */
gboolean tacho_job_wait (TachoJob *self, GCancellable *cancellable, GError **error);

/* Blocks until the samples up to now are stored: for minutes, if it has stopped and names lag. */
void tacho_job_flush (TachoJob *self);

/* Returns a new descriptor of a capture of all that is stored, which for a window means decoding.
 * It may share its position with others. One that is growing has no end mark; @is_growing may be
 * NULL. */
int tacho_job_snapshot (TachoJob *self, gboolean *is_growing, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoJob, tacho_job_unref)
