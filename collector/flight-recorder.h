/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keeps only the newest part of a recording, in a few scratch files that take turns.
 * Any thread may call it. */
#pragma once

#include "collector/recording.h"

typedef struct TachoFlightRecorder TachoFlightRecorder;

/* Starts @recording, which must outlive the result. It is stopped and waited for as usual. */
TachoFlightRecorder *tacho_flight_recorder_start (TachoRecording *recording, gint64 length_ns,
                                                  GError **error);
void tacho_flight_recorder_free (TachoFlightRecorder *self);

/* As tacho_recording_wait, with an error that says where the scratch files are. */
gboolean tacho_flight_recorder_wait (TachoFlightRecorder *self, GError **error);

/* Blocks while it writes the newest @length_ns as a complete capture, during or after recording,
 * and also after that has failed. */
gboolean tacho_flight_recorder_save (TachoFlightRecorder *self, int fd, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoFlightRecorder, tacho_flight_recorder_free)
