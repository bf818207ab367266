/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A recording in this process or in the daemon, behind one interface.
 * Starting one starts threads, so fork and block signals first. */
#pragma once

#include "cli/cli.h"
#include "collector/recording.h"

#define TACHO_OWN_PROCESSES "your own processes"

typedef struct TachoRecorder TachoRecorder;

typedef enum
{
  TACHO_RECORDER_USE_DAEMON = 1 << 0,
  TACHO_RECORDER_ANY_TARGET = 1 << 1, /* the whole machine is only the default */
} TachoRecorderFlags;

/* A user who may not sample a cgroup gets its processes if they are all hers, and in place of the
 * default target she gets all of hers.
 * Goes through the daemon if told to, if the kernel refuses this user, or if the daemon is
 * running and can sample more than this user.
 * With a @window_ns of 0, the capture goes to @fd as it grows. Otherwise only that much of the
 * newest time is kept, for tacho_recorder_save, and @fd is -1. */
TachoRecorder *tacho_recorder_start (const TachoGlobals *globals, TachoRecorderFlags flags,
                                     const TachoRecordingOptions *options, gint64 window_ns, int fd,
                                     GError **error);
void tacho_recorder_free (TachoRecorder *self);

gboolean tacho_recorder_is_remote (const TachoRecorder *self);

/* Whether it samples the user's processes in place of the target. */
gboolean tacho_recorder_is_narrowed (const TachoRecorder *self);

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
