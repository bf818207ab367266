/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Appends events to a capture, and with them just the dictionary entries that they use.
 * It only ever calls write(2), so the descriptor may be a pipe. One thread at a time. */
#pragma once

#include "capture/event.h"
#include "capture/reader.h"

typedef struct TachoWriter TachoWriter;

/* Writes the file header. The caller keeps @fd open and closes it. */
TachoWriter *tacho_writer_new (int fd, TachoDict *dict, GError **error);

/* Does not flush. */
void tacho_writer_free (TachoWriter *self);

/* Later events refer to @dict. This is how a long recording bounds its memory. */
void tacho_writer_set_dict (TachoWriter *self, TachoDict *dict);

/* Later times, plus @wall_offset_ns, are wall times. The offset starts at 0. */
void tacho_writer_set_clock (TachoWriter *self, gint64 wall_offset_ns);

/* Describes the recording. docs/reference/capture-format.md lists the keys. The last value counts.
 */
void tacho_writer_set_meta (TachoWriter *self, const char *key, const char *value);

/* A note that the capture already has is ignored. */
void tacho_writer_add_note (TachoWriter *self, const char *key, const char *text);

/* The keys and texts of the notes so far, as a(ss) in no particular order. */
GVariant *tacho_writer_dup_notes (const TachoWriter *self);

/* Takes over the description and the notes of another capture. */
void tacho_writer_copy_meta (TachoWriter *self, TachoReader *reader);

/* Events should come in time order. A failure to write is kept for the next flush. */
void tacho_writer_add (TachoWriter *self, const TachoEvent *event);

/* States that recording was on at @time_ns, and ever since the previous event or mark. */
void tacho_writer_mark (TachoWriter *self, gint64 time_ns);

/* States that recording was off between the previous event or mark and the next. */
void tacho_writer_mark_gap (TachoWriter *self);

/* Writes all that is pending. After one failure, nothing more is written. */
gboolean tacho_writer_flush (TachoWriter *self, GError **error);

/* Flushes and marks the capture as complete. */
gboolean tacho_writer_finish (TachoWriter *self, GError **error);

/* Bytes and samples that have reached the file. */
guint64 tacho_writer_get_size (const TachoWriter *self);
guint64 tacho_writer_get_samples (const TachoWriter *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoWriter, tacho_writer_free)
