/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "import/perf-framing.h"

#include "base/error.h"
#include "base/io.h"
#include "import/perf-format.h"

#include <linux/perf_event.h>
#include <zstd.h>

#define HEADER_SIZE TACHO_PERF_RECORD_HEADER_SIZE
#define MIN_SPARSE_SIZE 16384
#define TYPES_OF_A_KIND 40 /* the kernel and perf each have about 22; leave room for more */
#define RECORDS_TO_TRUST 3 /* in a row, after damage */

struct TachoPerfFraming
{
  TachoStream *stream;
  guint64 end;
  gboolean swapped;
  gsize readahead;
  guint64 payload_size; /* to skip before the next record */
  TachoPerfDamage damage;
  guint8 *copy;

  /* All compressed records together are one zstd stream, and a record may span two of them. */
  ZSTD_DCtx *zstd;
  ZSTD_inBuffer compressed;
  gboolean zstd_has_more;
  guint64 cost; /* of the records that came out of it */
  TachoStream *inner;
};

TachoPerfFraming *
tacho_perf_framing_new (TachoStream *stream, guint64 end, gboolean swapped)
{
  TachoPerfFraming *self = g_new (TachoPerfFraming, 1);

  *self = (TachoPerfFraming){
    .stream = stream,
    .end = end,
    .swapped = swapped,
    .readahead = TACHO_STREAM_WINDOW,
    .copy = g_malloc0 (TACHO_PERF_MAX_RECORD),
  };
  return self;
}

void
tacho_perf_framing_free (TachoPerfFraming *self)
{
  g_clear_pointer (&self->inner, tacho_stream_free);
  ZSTD_freeDCtx (self->zstd);
  g_free (self->copy);
  g_free (self);
}

static gssize
decompress (gpointer data, guint8 *out, gsize size, GError **error)
{
  TachoPerfFraming *self = data;
  ZSTD_outBuffer output = { out, size, 0 };

  if (self->cost > (TACHO_PERF_FREE_MIB << 20) +
                       TACHO_PERF_MAX_GROWTH * tacho_stream_get_input_offset (self->stream))
    {
      tacho_fail (error, TACHO_ERROR_LIMIT,
                  "its compressed records grow past the limit of %d MiB and %d times their size; "
                  "if you trust it, unpack it with 'perf inject' first",
                  TACHO_PERF_FREE_MIB, TACHO_PERF_MAX_GROWTH);
      return -1;
    }
  while (output.pos == 0 && (self->compressed.pos < self->compressed.size || self->zstd_has_more))
    {
      size_t status = ZSTD_decompressStream (self->zstd, &output, &self->compressed);

      if (ZSTD_isError (status))
        {
          tacho_fail (error, TACHO_ERROR_CORRUPT, "its compressed records cannot be read (%s)",
                      ZSTD_getErrorName (status));
          return -1;
        }
      self->zstd_has_more = output.pos == output.size;
    }
  return (gssize) output.pos;
}

static void
begin_decompressing (TachoPerfFraming *self, const TachoRingRecord *raw)
{
  TachoCursor in = tacho_cursor (raw->data, raw->size);
  guint64 size = raw->size;

  if (self->inner == NULL)
    {
      self->zstd = ZSTD_createDCtx ();
      ZSTD_DCtx_setParameter (self->zstd, ZSTD_d_windowLogMax, TACHO_PERF_MAX_ZSTD_WINDOW_LOG);
      self->inner = tacho_stream_new_filtered (self->stream, decompress, self, NULL);
    }
  /* The second kind states its size, and is padded. */
  if (raw->type == TACHO_PERF_COMPRESSED2)
    size = tacho_perf_u64 (&in, self->swapped);
  self->compressed = (ZSTD_inBuffer){ in.at, MIN (size, tacho_cursor_left (&in)), 0 };
}

/* Reads the header that lies @distance ahead. Sets *@present unless the stream ends first. */
static gboolean
peek_header (const TachoPerfFraming *self, TachoStream *stream, gsize distance,
             TachoRingRecord *raw, gboolean *present)
{
  TachoCursor in = tacho_stream_peek (stream, distance + HEADER_SIZE);
  guint16 size;

  tacho_cursor_take (&in, distance);
  raw->type = tacho_perf_u32 (&in, self->swapped);
  raw->misc = tacho_perf_u16 (&in, self->swapped);
  size = tacho_perf_u16 (&in, self->swapped);
  raw->size = (guint16) (size - HEADER_SIZE);
  *present = !in.failed;
  if (in.failed || size < HEADER_SIZE)
    return FALSE;
  if (raw->type >= TACHO_PERF_ATTR)
    return raw->type < TACHO_PERF_ATTR + TYPES_OF_A_KIND;
  return raw->type > 0 && raw->type < TYPES_OF_A_KIND;
}

static gboolean
take_whole (TachoStream *stream, TachoPerfFrame *frame)
{
  gsize size = HEADER_SIZE + frame->raw.size;
  TachoCursor in = tacho_stream_peek (stream, size);

  frame->raw.data = in.at + HEADER_SIZE;
  return tacho_cursor_left (&in) >= size && tacho_stream_skip (stream, size);
}

static gboolean
copy_part (TachoStream *stream, guint8 *out, gsize size)
{
  TachoCursor in = tacho_stream_peek (stream, size);

  tacho_cursor_read (&in, out, size);
  return !in.failed && tacho_stream_skip (stream, size);
}

/* One read fetches the tail of a sample together with the head of the next. */
static gboolean
take_sparse (TachoPerfFraming *self, TachoPerfFrame *frame)
{
  gsize tail = frame->raw.size - TACHO_PERF_SPARSE_TAIL;

  self->readahead = HEADER_SIZE + TACHO_PERF_SPARSE_HEAD;
  tacho_stream_set_readahead (self->stream, self->readahead);
  frame->raw.data = self->copy;
  frame->sparse = TRUE;
  return tacho_stream_skip (self->stream, HEADER_SIZE) &&
         copy_part (self->stream, self->copy, TACHO_PERF_SPARSE_HEAD) &&
         tacho_stream_skip (self->stream, tail - TACHO_PERF_SPARSE_HEAD) &&
         copy_part (self->stream, self->copy + tail, TACHO_PERF_SPARSE_TAIL);
}

static guint64
bytes_left (const TachoPerfFraming *self)
{
  return self->end - MIN (tacho_stream_get_offset (self->stream), self->end);
}

static gboolean
records_lie_ahead (const TachoPerfFraming *self)
{
  gsize distance = 0;

  for (guint i = 0; i < RECORDS_TO_TRUST && distance != bytes_left (self); i++)
    {
      TachoRingRecord raw;
      gboolean present;

      if (!peek_header (self, self->stream, distance, &raw, &present))
        return !present && i > 1;
      if (raw.type < TACHO_PERF_ATTR && raw.size % sizeof (guint64) != 0)
        return FALSE;
      distance += HEADER_SIZE + raw.size;
    }
  return distance <= bytes_left (self);
}

static void
note_damage (TachoPerfFraming *self, guint64 size)
{
  if (self->damage.damaged_bytes == 0)
    self->damage.damaged_offset = tacho_stream_get_offset (self->stream);
  self->damage.damaged_bytes += size;
}

static void
pass_damage (TachoPerfFraming *self)
{
  tacho_stream_set_readahead (self->stream, TACHO_STREAM_WINDOW);
  do
    note_damage (self, 1);
  while (tacho_stream_skip (self->stream, 1) && !records_lie_ahead (self));
}

static gboolean
next_outer (TachoPerfFraming *self, TachoPerfFrame *frame)
{
  gboolean whole = tacho_stream_skip (self->stream, self->payload_size);
  gboolean present;

  self->payload_size = 0;
  while (whole && bytes_left (self) > 0)
    {
      if (peek_header (self, self->stream, 0, &frame->raw, &present) &&
          HEADER_SIZE + frame->raw.size <= bytes_left (self))
        {
          if (tacho_stream_get_file (self->stream) >= 0)
            frame->file_offset = tacho_stream_get_offset (self->stream) + HEADER_SIZE;
          self->readahead = MIN (self->readahead + 2 * frame->raw.size, TACHO_STREAM_WINDOW);
          tacho_stream_set_readahead (self->stream, self->readahead);
          if (frame->file_offset != 0 && frame->raw.type == PERF_RECORD_SAMPLE &&
                      frame->raw.size >= MIN_SPARSE_SIZE && !self->swapped
                  ? take_sparse (self, frame)
                  : take_whole (self->stream, frame))
            return TRUE;
          whole = FALSE;
        }
      else if (present)
        pass_damage (self);
      else
        {
          whole = self->end == G_MAXUINT64 && !tacho_stream_skip (self->stream, 1);
          break;
        }
    }
  self->damage.cut |= !whole;
  self->damage.error = tacho_stream_get_error (self->stream);
  return FALSE;
}

/* Returns FALSE when it needs another compressed record, or has failed. */
static gboolean
next_inner (TachoPerfFraming *self, TachoPerfFrame *frame)
{
  gboolean present;

  if (peek_header (self, self->inner, 0, &frame->raw, &present))
    {
      if (take_whole (self->inner, frame))
        {
          self->cost += MAX (HEADER_SIZE + frame->raw.size, TACHO_PERF_MIN_RECORD_COST);
          return TRUE;
        }
    }
  else if (present)
    {
      /* With no checksum to say where the damage ends, nothing after it can be trusted. */
      note_damage (self, MAX (1, tacho_stream_get_size (self->stream) -
                                     MIN (tacho_stream_get_offset (self->stream),
                                          tacho_stream_get_size (self->stream))));
      self->end = 0;
    }
  self->damage.error = tacho_stream_get_error (self->inner);
  return FALSE;
}

static guint64
read_payload_size (const TachoPerfFraming *self, const TachoRingRecord *raw)
{
  TachoCursor in = tacho_cursor (raw->data, raw->size);

  if (raw->type == TACHO_PERF_TRACING_DATA)
    return tacho_perf_u32 (&in, self->swapped);
  return raw->type == TACHO_PERF_AUXTRACE ? tacho_perf_u64 (&in, self->swapped) : 0;
}

gboolean
tacho_perf_framing_next (TachoPerfFraming *self, TachoPerfFrame *frame)
{
  for (;;)
    {
      *frame = (TachoPerfFrame){ 0 };
      if (self->inner != NULL && next_inner (self, frame))
        break;
      if (self->damage.error != NULL || !next_outer (self, frame))
        {
          self->damage.cut |= self->inner != NULL && self->end != 0 && self->damage.error == NULL &&
                              tacho_stream_skip (self->inner, 1);
          return FALSE;
        }
      if (frame->raw.type != TACHO_PERF_COMPRESSED && frame->raw.type != TACHO_PERF_COMPRESSED2)
        {
          self->payload_size = read_payload_size (self, &frame->raw);
          break;
        }
      begin_decompressing (self, &frame->raw);
    }
  if ((guintptr) frame->raw.data % sizeof (guint64) != 0)
    tacho_perf_framing_make_writable (self, frame);
  return TRUE;
}

gboolean
tacho_perf_framing_complete (TachoPerfFraming *self, TachoPerfFrame *frame)
{
  frame->sparse = FALSE;
  return tacho_pread_all (tacho_stream_get_file (self->stream), self->copy, frame->raw.size,
                          frame->file_offset) == (gssize) frame->raw.size;
}

guint8 *
tacho_perf_framing_make_writable (TachoPerfFraming *self, TachoPerfFrame *frame)
{
  if (frame->raw.data != self->copy)
    frame->raw.data = memcpy (self->copy, frame->raw.data, frame->raw.size);
  return self->copy;
}

TachoPerfDamage
tacho_perf_framing_get_damage (const TachoPerfFraming *self)
{
  return self->damage;
}
