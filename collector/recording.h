/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A live recording: a sampler feeding a pipeline on a thread of its own.
 * `tacho record`, `tacho top` and the daemon all drive this. Any thread may call it. */
#pragma once

#include "collector/recording-options.h"

typedef struct TachoRecording TachoRecording;

/* Opens the sampler, which can take tens of milliseconds. Copies what @options points to. */
TachoRecording *tacho_recording_new (const TachoRecordingOptions *options, GError **error);

/* Stops and waits, if need be. */
void tacho_recording_free (TachoRecording *self);

/* Starts sampling into a copy of @fd. Writing blocks, so it should be a file. */
gboolean tacho_recording_start (TachoRecording *self, int fd, GError **error);

/* Blocks until all samples up to now are in the file, for a reader to open. */
gboolean tacho_recording_flush (TachoRecording *self, GError **error);

/* Blocks until the current capture is complete up to now and another has begun on a copy of @fd.
 * No sample falls between the two, and each stands alone. */
gboolean tacho_recording_rotate (TachoRecording *self, int fd, GError **error);

/* Asks it to end, and returns at once. */
void tacho_recording_stop (TachoRecording *self);

/* The same, against the wish of whoever asked for the recording. The capture notes @reason, which
 * must be a static string. */
void tacho_recording_stop_early (TachoRecording *self, const char *reason);

/* Readable once it has ended: by request, at a limit, on an error, or with the target gone. */
int tacho_recording_get_done_fd (TachoRecording *self);

/* Waits for the end, and returns whether the capture is complete. */
gboolean tacho_recording_wait (TachoRecording *self, GError **error);

/* Totals since the start, as of the last batch. */
TachoCounters tacho_recording_get_counters (TachoRecording *self);

/* Why the current capture cannot be written, or NULL. */
GError *tacho_recording_dup_write_error (TachoRecording *self);

/* Once it has ended: the last capture's notes, as from tacho_writer_dup_notes, or NULL. */
GVariant *tacho_recording_dup_notes (TachoRecording *self);

const TachoSamplerInfo *tacho_recording_get_sampler_info (TachoRecording *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoRecording, tacho_recording_free)
