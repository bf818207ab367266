/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where a run of `tacho record` puts its samples. They cannot be taken again, so if the file is
 * deleted meanwhile, or cannot be saved at the end, they go somewhere else. */
#pragma once

#include "cli/record/recorder.h"

typedef struct TachoRecordOutput TachoRecordOutput;

/* With @is_window the samples come from tacho_recorder_save, and else they are written as they are
 * taken. Opening a FIFO waits for its reader. */
TachoRecordOutput *tacho_record_output_open (const char *path, gboolean is_window, GError **error);
void tacho_record_output_free (TachoRecordOutput *self);

/* For tacho_recorder_start. */
int tacho_record_output_get_fd (const TachoRecordOutput *self);

/* Once recording has begun: a file that grows takes its name. */
void tacho_record_output_begin (TachoRecordOutput *self);

/* Saves the window, and returns the name under which it stays. */
char *tacho_record_output_snapshot (TachoRecordOutput *self, TachoRecorder *recorder,
                                    GError **error);

/* Once recording has ended. If the samples had to go elsewhere it fails, and says where. */
gboolean tacho_record_output_finish (TachoRecordOutput *self, TachoRecorder *recorder,
                                     GError **error);

/* Changes one entry in the description of the finished capture. */
void tacho_record_output_amend (TachoRecordOutput *self, const char *key, const char *value);

/* Once finished: the path that was asked for, or the one that the user has moved the file to. */
const char *tacho_record_output_get_path (const TachoRecordOutput *self);

/* Whether the capture goes to a pipe, a device or a descriptor, and so cannot be read back. */
gboolean tacho_record_output_is_stream (const TachoRecordOutput *self);
