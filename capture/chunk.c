/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "capture/chunk.h"

#include "base/error.h"
#include "base/io.h"
#include "base/put.h"

#include <zlib.h>

/* A column this long gets zstd blocks, and so entropy tables, of its own. */
#define OWN_BLOCK_SIZE 256

static guint32
checksum (const void *data, gsize size)
{
  return (guint32) crc32_z (0, data, size);
}

static gboolean
ends_in_own_checksum (const guint8 *bytes, gsize size)
{
  TachoCursor last = tacho_cursor (bytes + size - 4, 4);

  return tacho_cursor_u32 (&last) == checksum (bytes, size - 4);
}

void
tacho_file_header_encode (GString *out)
{
  gsize start = out->len;

  g_string_append_len (out, TACHO_FILE_MAGIC, TACHO_FILE_MAGIC_SIZE);
  tacho_put_fixed (out, TACHO_FORMAT_VERSION, 4);
  tacho_put_fixed (out, 0, 4); /* optional features */
  tacho_put_fixed (out, 0, 4); /* required features */
  tacho_put_fixed (out, checksum (out->str + start, out->len - start), 4);
}

gboolean
tacho_file_header_decode (const guint8 *bytes, guint *version, GError **error)
{
  TachoCursor cursor = tacho_cursor (bytes, TACHO_FILE_HEADER_SIZE);
  guint32 required;

  if (memcmp (bytes, TACHO_FILE_MAGIC, TACHO_FILE_MAGIC_SIZE) != 0)
    return tacho_fail (error, TACHO_ERROR_CORRUPT, "not a tacho capture");
  if (!ends_in_own_checksum (bytes, TACHO_FILE_HEADER_SIZE))
    return tacho_fail (error, TACHO_ERROR_CORRUPT, "the capture's header is damaged");
  tacho_cursor_take (&cursor, TACHO_FILE_MAGIC_SIZE);
  *version = tacho_cursor_u32 (&cursor);
  tacho_cursor_u32 (&cursor);
  required = tacho_cursor_u32 (&cursor);
  if (*version > TACHO_FORMAT_VERSION || required != 0)
    return tacho_fail (error, TACHO_ERROR_UNSUPPORTED,
                       "the capture has format version %u with features 0x%x; it takes a newer "
                       "tacho to read it",
                       *version, required);
  return TRUE;
}

static gboolean
expands_too_much (guint type, gsize stored_size, gsize plain_size)
{
  return type != TACHO_CHUNK_EVENTS && plain_size > stored_size * TACHO_MAX_EXPANSION;
}

/* Gives up unless the result is smaller. */
static gboolean
compress_parts (GString *out, ZSTD_CCtx *compressor, GString *const *parts, guint n_parts,
                gsize plain_size)
{
  ZSTD_outBuffer output = { g_string_set_size (out, plain_size)->str, plain_size, 0 };

  ZSTD_CCtx_reset (compressor, ZSTD_reset_session_only);
  ZSTD_CCtx_setPledgedSrcSize (compressor, plain_size);
  for (guint i = 0; i < n_parts; i++)
    {
      ZSTD_inBuffer input = { parts[i]->str, parts[i]->len, 0 };
      ZSTD_EndDirective mode = parts[i]->len >= OWN_BLOCK_SIZE ? ZSTD_e_flush : ZSTD_e_continue;
      gsize result =
          ZSTD_compressStream2 (compressor, &output, &input, i + 1 == n_parts ? ZSTD_e_end : mode);

      if (ZSTD_isError (result) || output.pos == output.size)
        return FALSE;
    }
  g_string_truncate (out, output.pos);
  return TRUE;
}

void
tacho_chunk_encode (GString *out, ZSTD_CCtx *compressor, TachoChunk chunk, GString *const *columns,
                    guint n_columns)
{
  g_autoptr (GString) sizes = g_string_new (NULL);
  g_autoptr (GString) payload = g_string_new (NULL);
  GString *parts[TACHO_MAX_COLUMNS + 1] = { sizes };
  gsize start = out->len;
  gsize plain_size = 0;
  gboolean compressed;

  tacho_put_varint (sizes, n_columns);
  for (guint i = 0; i < n_columns; i++)
    {
      parts[i + 1] = columns[i];
      plain_size += columns[i]->len;
      tacho_put_varint (sizes, columns[i]->len);
    }
  plain_size += sizes->len;

  compressed = compress_parts (payload, compressor, parts, n_columns + 1, plain_size) &&
               !expands_too_much (chunk.type, payload->len, plain_size);
  if (!compressed)
    {
      g_string_truncate (payload, 0);
      for (guint i = 0; i <= n_columns; i++)
        g_string_append_len (payload, parts[i]->str, (gssize) parts[i]->len);
    }
  for (guint i = 0; i < n_columns; i++)
    g_string_truncate (columns[i], 0);

  g_string_append_len (out, TACHO_CHUNK_MAGIC, TACHO_CHUNK_MAGIC_SIZE);
  tacho_put_fixed (out, chunk.type, 2);
  tacho_put_fixed (out, compressed ? TACHO_CHUNK_FLAG_ZSTD : 0, 2);
  tacho_put_fixed (out, payload->len, 4);
  tacho_put_fixed (out, plain_size, 4);
  tacho_put_fixed (out, chunk.epoch, 4);
  tacho_put_fixed (out, (guint64) chunk.span.first_ns, 8);
  tacho_put_fixed (out, (guint64) chunk.span.last_ns, 8);
  tacho_put_fixed (out, (guint64) chunk.wall_offset_ns, 8);
  tacho_put_fixed (out, checksum (payload->str, payload->len), 4);
  tacho_put_fixed (out, checksum (out->str + start, out->len - start), 4);
  g_string_append_len (out, payload->str, (gssize) payload->len);
}

gboolean
tacho_chunk_decode_header (const guint8 *bytes, TachoChunk *chunk)
{
  TachoCursor cursor = tacho_cursor (bytes, TACHO_CHUNK_HEADER_SIZE);

  if (memcmp (bytes, TACHO_CHUNK_MAGIC, TACHO_CHUNK_MAGIC_SIZE) != 0 ||
      !ends_in_own_checksum (bytes, TACHO_CHUNK_HEADER_SIZE))
    return FALSE;
  tacho_cursor_take (&cursor, TACHO_CHUNK_MAGIC_SIZE);
  chunk->type = tacho_cursor_u16 (&cursor);
  chunk->flags = tacho_cursor_u16 (&cursor);
  chunk->stored_size = tacho_cursor_u32 (&cursor);
  chunk->plain_size = tacho_cursor_u32 (&cursor);
  chunk->epoch = tacho_cursor_u32 (&cursor);
  chunk->span.first_ns = (gint64) tacho_cursor_u64 (&cursor);
  chunk->span.last_ns = (gint64) tacho_cursor_u64 (&cursor);
  chunk->wall_offset_ns = (gint64) tacho_cursor_u64 (&cursor);
  chunk->checksum = tacho_cursor_u32 (&cursor);

  /* Times before 1970 are refused, so that the difference of any two is in range. */
  return chunk->stored_size <= chunk->plain_size && chunk->plain_size <= TACHO_MAX_CHUNK_SIZE &&
         !expands_too_much (chunk->type, chunk->stored_size, chunk->plain_size) &&
         chunk->span.first_ns >= 0 && chunk->span.first_ns <= chunk->span.last_ns;
}

static gboolean
split_columns (TachoPayload *self, const GByteArray *plain)
{
  TachoCursor cursor = tacho_cursor (plain->data, plain->len);
  guint64 n_columns = tacho_cursor_varint (&cursor);
  guint64 sizes[TACHO_MAX_COLUMNS] = { 0 };

  for (guint64 i = 0; i < n_columns && !cursor.failed; i++)
    {
      guint64 size = tacho_cursor_varint (&cursor);

      if (i < TACHO_MAX_COLUMNS)
        sizes[i] = size;
    }
  for (guint i = 0; i < TACHO_MAX_COLUMNS; i++)
    {
      const void *bytes = tacho_cursor_take (&cursor, sizes[i]);

      self->columns[i] = tacho_cursor (bytes, bytes != NULL ? sizes[i] : 0);
    }
  return !cursor.failed;
}

gboolean
tacho_payload_check (TachoPayload *self, int fd, const TachoChunk *chunk)
{
  if (self->stored == NULL)
    {
      self->stored = g_byte_array_sized_new (1);
      self->plain = g_byte_array_sized_new (1);
    }
  g_byte_array_set_size (self->stored, chunk->stored_size);
  return tacho_pread_all (fd, self->stored->data, chunk->stored_size, chunk->file_offset) ==
             (gssize) chunk->stored_size &&
         checksum (self->stored->data, chunk->stored_size) == chunk->checksum;
}

gboolean
tacho_payload_load (TachoPayload *self, int fd, const TachoChunk *chunk)
{
  if (!tacho_payload_check (self, fd, chunk))
    return FALSE;
  if (!(chunk->flags & TACHO_CHUNK_FLAG_ZSTD))
    return split_columns (self, self->stored);

  if (self->decompressor == NULL && (self->decompressor = ZSTD_createDCtx ()) == NULL)
    g_error ("failed to allocate a decompressor");
  g_byte_array_set_size (self->plain, chunk->plain_size);
  return ZSTD_decompressDCtx (self->decompressor, self->plain->data, chunk->plain_size,
                              self->stored->data, chunk->stored_size) == chunk->plain_size &&
         split_columns (self, self->plain);
}

gboolean
tacho_payload_failed (const TachoPayload *self)
{
  for (guint i = 0; i < TACHO_MAX_COLUMNS; i++)
    if (self->columns[i].failed)
      return TRUE;
  return FALSE;
}

void
tacho_payload_clear (TachoPayload *self)
{
  g_clear_pointer (&self->stored, g_byte_array_unref);
  g_clear_pointer (&self->plain, g_byte_array_unref);
  ZSTD_freeDCtx (self->decompressor);
  *self = (TachoPayload){ 0 };
}
