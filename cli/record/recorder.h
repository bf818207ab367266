/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A recording in this process or in the daemon, behind one interface.
 * Starting one starts threads, so fork and block signals first. */
#pragma once

#include "cli/cli.h"
#include "collector/recording.h"

typedef struct TachoRecorder TachoRecorder;

/* Goes through the daemon if @use_daemon, if the kernel refuses this user, or if the daemon is
 * running and can sample more than this user.
 * With a @window_ns of 0, the capture goes to @fd as it grows. Otherwise only that much of the
 * newest time is kept, for tacho_recorder_save, and @fd is -1. */
TachoRecorder *tacho_recorder_start (const TachoGlobals *globals, gboolean use_daemon,
                                     const TachoRecordingOptions *options, gint64 window_ns, int fd,
                                     GError **error);
void tacho_recorder_free (TachoRecorder *self);

gboolean tacho_recorder_is_remote (const TachoRecorder *self);

/* These four are as in collector/recording.h. */
void tacho_recorder_stop (TachoRecorder *self);
int tacho_recorder_get_done_fd (TachoRecorder *self);
gboolean tacho_recorder_wait (TachoRecorder *self, GError **error);
TachoCounters tacho_recorder_get_counters (TachoRecorder *self);

/* Once it has ended: the capture's notes, of TachoNote. */
GPtrArray *tacho_recorder_dup_notes (TachoRecorder *self);

/* Writes the window as a complete capture. The recording may go on. */
gboolean tacho_recorder_save (TachoRecorder *self, int fd, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoRecorder, tacho_recorder_free)
