/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "import/unwrap.h"

#include "base/error.h"

#include <gio/gio.h>

#define GZIP_MAGIC 0x8b1f
#define BYTE_ORDER_MARK 0xfeff
#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"
#define LONGEST_CHARACTER 4

typedef struct
{
  TachoStream *source;
  GConverter *converter;
  gboolean finished;
  guint64 n_made;
} Filter;

static guint16
peek_u16 (TachoStream *stream)
{
  TachoCursor ahead = tacho_stream_peek (stream, 2);

  return tacho_cursor_u16 (&ahead);
}

static gsize
convert (Filter *self, guint8 *out, gsize size, GError **error)
{
  TachoCursor in = tacho_stream_peek (self->source, LONGEST_CHARACTER);
  gsize used = 0, made = 0;

  self->finished =
      g_converter_convert (self->converter, in.at, tacho_cursor_left (&in), out, size,
                           G_CONVERTER_NO_FLAGS, &used, &made, error) == G_CONVERTER_FINISHED;
  tacho_stream_skip (self->source, used);
  return made;
}

static gssize
gzip_read (gpointer data, guint8 *out, gsize size, GError **error)
{
  Filter *self = data;
  g_autoptr (GError) failure = NULL;
  gsize made = 0;

  while (made == 0 && failure == NULL)
    {
      /* Like gzip itself, ignore what follows the last member. */
      if (self->finished && peek_u16 (self->source) != GZIP_MAGIC)
        return 0;
      if (self->finished)
        g_converter_reset (self->converter);
      made = convert (self, out, size, &failure);
    }
  self->n_made += made;
  if (failure != NULL)
    tacho_fail (error, TACHO_ERROR_CORRUPT, "its gzip data is %s",
                failure->code == G_IO_ERROR_PARTIAL_INPUT ? "cut short" : "damaged");
  else if (self->n_made > (TACHO_GZIP_FREE_MIB << 20) +
                              TACHO_GZIP_MAX_GROWTH * tacho_stream_get_input_offset (self->source))
    tacho_fail (error, TACHO_ERROR_LIMIT,
                "its gzip data grows past the limit of %d MiB and %d times its size; if you trust "
                "it, unpack it with gunzip first",
                TACHO_GZIP_FREE_MIB, TACHO_GZIP_MAX_GROWTH);
  else
    return (gssize) made;
  return -1;
}

static gssize
utf16_read (gpointer data, guint8 *out, gsize size, GError **error)
{
  Filter *self = data;
  gsize made = convert (self, out, size, NULL);

  /* Half of a surrogate pair. GIO's own fallback would skip one byte, and garble all the rest. */
  if (made == 0 && tacho_stream_skip (self->source, 2))
    made = g_strlcpy ((char *) out, REPLACEMENT_CHARACTER, size);
  if (made > 0 || tacho_stream_get_error (self->source) == NULL)
    return (gssize) made;
  g_propagate_error (error, g_error_copy (tacho_stream_get_error (self->source)));
  return -1;
}

static void
filter_free (gpointer data)
{
  g_object_unref (((Filter *) data)->converter);
  g_free (data);
}

/* Takes @converter. */
static TachoStream *
filter_new (TachoStream *source, gpointer converter, TachoStreamRead read)
{
  Filter *self = g_new (Filter, 1);

  *self = (Filter){ .source = source, .converter = converter };
  return tacho_stream_new_filtered (source, read, self, filter_free);
}

TachoStream *
tacho_unwrap_gzip (TachoStream *source)
{
  if (peek_u16 (source) != GZIP_MAGIC)
    return NULL;
  return filter_new (source, g_zlib_decompressor_new (G_ZLIB_COMPRESSOR_FORMAT_GZIP), gzip_read);
}

TachoStream *
tacho_unwrap_utf16 (TachoStream *source)
{
  guint16 mark = peek_u16 (source);
  GCharsetConverter *converter = NULL;

  if (mark == BYTE_ORDER_MARK || mark == GUINT16_SWAP_LE_BE (BYTE_ORDER_MARK))
    converter =
        g_charset_converter_new ("UTF-8", mark == BYTE_ORDER_MARK ? "UTF-16LE" : "UTF-16BE", NULL);
  return converter != NULL ? filter_new (source, converter, utf16_read) : NULL;
}
