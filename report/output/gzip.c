/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/output/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#define GZIP_WRAPPER 16
#define LEVEL 5 /* on stacks, higher levels take much longer and save little */

struct TachoGzip
{
  z_stream stream;
  GString *sink;
};

TachoGzip *
tacho_gzip_new (GString *sink)
{
  TachoGzip *self = g_new0 (TachoGzip, 1);

  self->sink = sink;
  if (deflateInit2 (&self->stream, LEVEL, Z_DEFLATED, MAX_WBITS + GZIP_WRAPPER, MAX_MEM_LEVEL,
                    Z_DEFAULT_STRATEGY) != Z_OK)
    g_error ("out of memory for compression");
  return self;
}

void
tacho_gzip_free (TachoGzip *self)
{
  deflateEnd (&self->stream);
  g_free (self);
}

static void
compress_input (TachoGzip *self, int flush)
{
  guint8 buffer[16384];

  do
    {
      self->stream.next_out = buffer;
      self->stream.avail_out = sizeof buffer;
      deflate (&self->stream, flush);
      g_string_append_len (self->sink, (char *) buffer, sizeof buffer - self->stream.avail_out);
    }
  while (self->stream.avail_out == 0);
  self->stream.next_out = NULL;
}

void
tacho_gzip_write (TachoGzip *self, const GString *data)
{
  for (gsize done = 0, size; done < data->len; done += size)
    {
      size = MIN (data->len - done, G_MAXINT);
      self->stream.next_in = (const Bytef *) data->str + done;
      self->stream.avail_in = size;
      compress_input (self, Z_NO_FLUSH);
    }
}

void
tacho_gzip_finish (TachoGzip *self)
{
  compress_input (self, Z_FINISH);
}
