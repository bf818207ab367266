/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keeps only the newest part of a recording, in a few scratch files that take turns.
 * Any thread may call it. */
#pragma once

#include "collector/recording.h"

typedef struct TachoWindow TachoWindow;

/* Starts @recording, which must outlive the result. It is stopped and waited for as usual. */
TachoWindow *tacho_window_start (TachoRecording *recording, gint64 length_ns, GError **error);
void tacho_window_free (TachoWindow *self);

/* As tacho_recording_wait, with an error that says where the scratch files are. */
gboolean tacho_window_wait (TachoWindow *self, GError **error);

/* Blocks while it writes the newest @length_ns as a complete capture, during or after recording,
 * and also after that has failed. */
gboolean tacho_window_save (TachoWindow *self, int fd, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoWindow, tacho_window_free)
