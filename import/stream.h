/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads a file or a pipe from front to back through a bounded window. */
#pragma once

#include "base/cursor.h"

#define TACHO_STREAM_WINDOW (256 * 1024)

typedef struct TachoStream TachoStream;

/* Starts at the position of @fd, and works on a copy of it. */
TachoStream *tacho_stream_new (int fd);

/* The bytes that a filter makes of @source. @read returns their number, 0 for none, or -1 with
 * @error set. */
typedef gssize (*TachoStreamRead) (gpointer data, guint8 *out, gsize size, GError **error);
TachoStream *tacho_stream_new_filtered (const TachoStream *source, TachoStreamRead read,
                                        gpointer data, GDestroyNotify destroy);

void tacho_stream_free (TachoStream *self);

/* Returns what lies ahead, borrowed until the next peek: at least @size bytes, which must fit the
 * window, unless the stream ends or fails before. */
TachoCursor tacho_stream_peek (TachoStream *self, gsize size);

/* Returns FALSE if the stream ends first. Bytes that were peeked stay where they are. */
gboolean tacho_stream_skip (TachoStream *self, guint64 size);

/* How much more than was asked for a peek may read. At first, a whole window. */
void tacho_stream_set_readahead (TachoStream *self, gsize size);

/* From the start of the file, if the stream has one. */
guint64 tacho_stream_get_offset (const TachoStream *self);

/* How many bytes of the input, as it was given, it took to come this far. */
guint64 tacho_stream_get_input_offset (const TachoStream *self);

/* Says that the stream's file was unpacked from an input of @size bytes. */
void tacho_stream_set_input_size (TachoStream *self, guint64 size);

/* The descriptor and size of the regular file that it reads; -1 and 0 for pipes and filters. */
int tacho_stream_get_file (const TachoStream *self);
guint64 tacho_stream_get_size (const TachoStream *self);

/* Why it ended early, or NULL. */
const GError *tacho_stream_get_error (const TachoStream *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoStream, tacho_stream_free)
