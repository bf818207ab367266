/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "import/filters.h"

#include "base/error.h"

#define ZLIB_CONST
#include <zlib.h>

#define GZIP_MAGIC 0x8b1f
#define GZIP_WINDOW_BITS (16 + MAX_WBITS)
#define BYTE_ORDER_MARK 0xfeff
#define REPLACEMENT_CHARACTER 0xfffd

typedef struct
{
  TachoStream *source;
  z_stream zlib;
  int status;
} Gzip;

typedef struct
{
  TachoStream *source;
  gboolean big_endian;
  char pending[4]; /* the UTF-8 of the last character */
  int n_pending;
  int n_given;
} Utf16;

static guint16
peek_u16 (TachoStream *stream)
{
  TachoCursor ahead = tacho_stream_peek (stream, 2);

  return tacho_cursor_u16 (&ahead);
}

static gssize
gzip_read (gpointer data, guint8 *out, gsize size, GError **error)
{
  Gzip *self = data;

  self->zlib.next_out = out;
  self->zlib.avail_out = (uInt) size;
  while (self->zlib.avail_out == size)
    {
      TachoCursor in;

      if (self->status == Z_STREAM_END)
        {
          /* Like gzip itself, ignore what follows the last member. */
          if (peek_u16 (self->source) != GZIP_MAGIC)
            return 0;
          self->status = inflateReset (&self->zlib);
        }
      if (self->status != Z_OK)
        {
          tacho_fail (error, TACHO_ERROR_CORRUPT, "its gzip data is %s",
                      self->status == Z_BUF_ERROR ? "cut short" : "damaged");
          return -1;
        }
      in = tacho_stream_peek (self->source, 1);
      self->zlib.next_in = in.at;
      self->zlib.avail_in = (uInt) tacho_cursor_left (&in);
      self->status = inflate (&self->zlib, Z_NO_FLUSH);
      tacho_stream_skip (self->source, (guint64) (self->zlib.next_in - in.at));
    }
  return (gssize) (size - self->zlib.avail_out);
}

static void
gzip_free (gpointer data)
{
  Gzip *self = data;

  inflateEnd (&self->zlib);
  g_free (self);
}

TachoStream *
tacho_filter_gzip (TachoStream *source)
{
  Gzip *self;

  if (peek_u16 (source) != GZIP_MAGIC)
    return NULL;
  self = g_new0 (Gzip, 1);
  self->source = source;
  self->status = inflateInit2 (&self->zlib, GZIP_WINDOW_BITS);
  return tacho_stream_new_filtered (gzip_read, self, gzip_free);
}

static gunichar
utf16_unit (const Utf16 *self, TachoCursor *in)
{
  guint16 unit = tacho_cursor_u16 (in);

  return self->big_endian ? GUINT16_SWAP_LE_BE (unit) : unit;
}

static gboolean
utf16_next (Utf16 *self)
{
  TachoCursor in = tacho_stream_peek (self->source, 4);
  gunichar character = utf16_unit (self, &in);
  gunichar low = utf16_unit (self, &in);

  if (!tacho_stream_skip (self->source, 2))
    return FALSE;
  if ((character & 0xfc00) == 0xd800 && (low & 0xfc00) == 0xdc00)
    {
      character = 0x10000 + ((character & 0x3ff) << 10 | (low & 0x3ff));
      tacho_stream_skip (self->source, 2);
    }
  if (!g_unichar_validate (character))
    character = REPLACEMENT_CHARACTER;
  self->n_pending = g_unichar_to_utf8 (character, self->pending);
  self->n_given = 0;
  return TRUE;
}

static gssize
utf16_read (gpointer data, guint8 *out, gsize size, GError **error)
{
  Utf16 *self = data;
  gsize made = 0;

  while (made < size && (self->n_given < self->n_pending || utf16_next (self)))
    out[made++] = (guint8) self->pending[self->n_given++];
  if (made == 0 && tacho_stream_get_error (self->source) != NULL)
    {
      g_propagate_error (error, g_error_copy (tacho_stream_get_error (self->source)));
      return -1;
    }
  return (gssize) made;
}

TachoStream *
tacho_filter_utf16 (TachoStream *source)
{
  guint16 mark = peek_u16 (source);
  Utf16 *self;

  if (mark != BYTE_ORDER_MARK && mark != GUINT16_SWAP_LE_BE (BYTE_ORDER_MARK))
    return NULL;
  self = g_new0 (Utf16, 1);
  self->source = source;
  self->big_endian = mark != BYTE_ORDER_MARK;
  return tacho_stream_new_filtered (utf16_read, self, g_free);
}
