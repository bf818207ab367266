/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The framing of a capture: headers, checksums, compression and columns. Private to capture/. */
#pragma once

#include "base/cursor.h"
#include "capture/event.h"
#include "capture/format.h"

#include <zstd.h>

typedef struct
{
  guint64 file_offset; /* of the payload; not stored */
  guint32 part;        /* which of several captures that were joined; not stored */
  guint16 type;
  guint16 flags;
  guint32 stored_size;
  guint32 plain_size;
  guint32 epoch;
  TachoSpan span;
  gint64 wall_offset_ns;
  guint32 checksum;
} TachoChunk;

void tacho_file_header_encode (GString *out);

/* @bytes holds TACHO_FILE_HEADER_SIZE bytes. */
gboolean tacho_file_header_decode (const guint8 *bytes, guint *version, GError **error);

/* Appends a chunk with the type, epoch, span and clock of @chunk, and empties the columns. */
void tacho_chunk_encode (GString *out, ZSTD_CCtx *compressor, TachoChunk chunk,
                         GString *const *columns, guint n_columns);

/* @bytes holds TACHO_CHUNK_HEADER_SIZE bytes. FALSE if they are no sound header. */
gboolean tacho_chunk_decode_header (const guint8 *bytes, TachoChunk *chunk);

/* One chunk's contents. A zeroed struct is ready for use, and can be reused. */
typedef struct
{
  TachoCursor columns[TACHO_MAX_COLUMNS]; /* empty where the chunk has none */
  GByteArray *stored;
  GByteArray *plain;
  ZSTD_DCtx *decompressor;
} TachoPayload;

/* Only reads the chunk and compares its checksum, which is much faster than loading it. */
gboolean tacho_payload_check (TachoPayload *self, int fd, const TachoChunk *chunk);

/* FALSE if the chunk is damaged. */
gboolean tacho_payload_load (TachoPayload *self, int fd, const TachoChunk *chunk);

/* Whether a read from any column has failed. */
gboolean tacho_payload_failed (const TachoPayload *self);

void tacho_payload_clear (TachoPayload *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (TachoPayload, tacho_payload_clear)
