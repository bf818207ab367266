/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "capture/writer.h"

#include "base/error.h"
#include "base/io.h"
#include "base/put.h"
#include "capture/chunk.h"
#include "capture/encoder.h"

#include <errno.h>

#define EVENTS_PER_CHUNK 16384
#define MAX_META_LENGTH 8192

struct TachoWriter
{
  int fd;
  int write_errno;
  guint64 size;
  guint64 n_samples;
  ZSTD_CCtx *compressor;

  TachoDict *dict;
  TachoEncoder *encoder;
  guint32 epoch;

  /* Events are encoded as late as can be, so that most locations have their names by then. */
  GArray *events;
  GString *event_columns[TACHO_EVENTS_N_COLUMNS];
  GString *meta_columns[TACHO_META_N_COLUMNS];
  GHashTable *notes;

  guint64 wait_reach_ns;
  gint64 wall_offset_ns;
  TachoSpan span; /* in wall time: what the next events chunk covers */
  gboolean has_span;
  gboolean span_grew;
};

static void
write_bytes (TachoWriter *self, const GString *bytes)
{
  if (self->write_errno != 0)
    return;
  if (tacho_write_all (self->fd, bytes->str, bytes->len))
    self->size += bytes->len;
  else
    self->write_errno = errno;
}

static void
write_chunk (TachoWriter *self, TachoChunkType type, GString *const *columns, guint n_columns)
{
  g_autoptr (GString) bytes = g_string_new (NULL);
  TachoChunk chunk = { .type = type, .epoch = self->epoch };

  if (type == TACHO_CHUNK_EVENTS)
    {
      chunk.span = self->span;
      chunk.wall_offset_ns = self->wall_offset_ns;
    }
  tacho_chunk_encode (bytes, self->compressor, chunk, columns, n_columns);
  write_bytes (self, bytes);
}

static void
write_definitions (GString *const *columns, gpointer data)
{
  write_chunk (data, TACHO_CHUNK_DEFINITIONS, columns, TACHO_DEFS_N_COLUMNS);
}

/* The id is random so that no damage, nor joining of files, can run two epochs into one. */
static void
begin_epoch (TachoWriter *self)
{
  g_clear_pointer (&self->encoder, tacho_encoder_free);
  self->encoder = tacho_encoder_new (self->dict, write_definitions, self);
  self->epoch = g_random_int ();
}

static gboolean
check_written (const TachoWriter *self, GError **error)
{
  return self->write_errno == 0 ||
         tacho_fail_errno (error, self->write_errno, "cannot write the capture");
}

TachoWriter *
tacho_writer_new (int fd, TachoDict *dict, GError **error)
{
  g_autoptr (TachoWriter) self = g_new0 (TachoWriter, 1);
  g_autoptr (GString) header = g_string_new (NULL);

  self->fd = fd;
  self->compressor = ZSTD_createCCtx ();
  self->dict = tacho_dict_ref (dict);
  self->events = g_array_new (FALSE, FALSE, sizeof (TachoEvent));
  for (guint i = 0; i < TACHO_EVENTS_N_COLUMNS; i++)
    self->event_columns[i] = g_string_new (NULL);
  for (guint i = 0; i < TACHO_META_N_COLUMNS; i++)
    self->meta_columns[i] = g_string_new (NULL);
  self->notes = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  begin_epoch (self);

  tacho_file_header_encode (header);
  write_bytes (self, header);
  return check_written (self, error) ? g_steal_pointer (&self) : NULL;
}

void
tacho_writer_free (TachoWriter *self)
{
  ZSTD_freeCCtx (self->compressor);
  tacho_encoder_free (self->encoder);
  tacho_dict_unref (self->dict);
  g_array_unref (self->events);
  for (guint i = 0; i < TACHO_EVENTS_N_COLUMNS; i++)
    g_string_free (self->event_columns[i], TRUE);
  for (guint i = 0; i < TACHO_META_N_COLUMNS; i++)
    g_string_free (self->meta_columns[i], TRUE);
  g_hash_table_unref (self->notes);
  g_free (self);
}

/* The weight is stored as a period and a rest, which hardly ever change. */
static void
encode_wait (TachoWriter *self, const TachoEvent *event)
{
  GString *details = self->event_columns[TACHO_EVENTS_WAIT_DETAILS];
  GString *wakers = self->event_columns[TACHO_EVENTS_WAKERS];
  guint64 count = MAX (event->sample.count, 1);

  tacho_put_varint (self->event_columns[TACHO_EVENTS_WAIT_STACKS],
                    tacho_encoder_stack (self->encoder, event->sample.stack));
  tacho_put_varint (self->event_columns[TACHO_EVENTS_WAIT_COUNTS], count);
  tacho_put_varint (self->event_columns[TACHO_EVENTS_WAIT_COUNTS], (guint64) event->sample.lag_ns);
  tacho_put_varint (details, event->sample.weight / count);
  tacho_put_varint (details, event->sample.weight % count);
  tacho_put_varint (details, event->sample.state);
  tacho_put_varint (details, event->sample.end);
  if (event->type != TACHO_EVENT_WAKE)
    return;
  tacho_put_varint (wakers, tacho_encoder_task (self->encoder, event->sample.waker.task));
  tacho_put_varint (wakers, tacho_encoder_stack (self->encoder, event->sample.waker.stack));
  tacho_put_varint (wakers, event->sample.waker.end);
}

static void
encode_details (TachoWriter *self, const TachoEvent *event)
{
  GString *sample = self->event_columns[TACHO_EVENTS_SAMPLE_DETAILS];
  GString *process = self->event_columns[TACHO_EVENTS_PROCESS_DETAILS];

  switch (event->type)
    {
    case TACHO_EVENT_SAMPLE:
      tacho_put_varint (self->event_columns[TACHO_EVENTS_SAMPLE_STACKS],
                        tacho_encoder_stack (self->encoder, event->sample.stack));
      tacho_put_varint (sample, tacho_encoder_string (self->encoder, event->sample.kind));
      tacho_put_varint (sample, event->sample.weight);
      tacho_put_varint (sample, event->sample.count);
      tacho_put_varint (sample, event->sample.end);
      break;
    case TACHO_EVENT_WAIT:
    case TACHO_EVENT_WAKE:
      encode_wait (self, event);
      break;
    case TACHO_EVENT_MMAP:
      tacho_put_varint (process, event->mmap.runtime_addr);
      tacho_put_varint (process, event->mmap.size);
      tacho_put_varint (process, event->mmap.file_offset);
      tacho_put_varint (process, tacho_encoder_file (self->encoder, event->mmap.file));
      break;
    case TACHO_EVENT_COMM:
      tacho_put_varint (process, event->comm.exec != FALSE);
      break;
    case TACHO_EVENT_FORK:
      tacho_put_zigzag (process, event->fork.parent_pid);
      tacho_put_zigzag (process, event->fork.parent_tid);
      break;
    case TACHO_EVENT_LOST:
      tacho_put_varint (process, event->lost.reason);
      tacho_put_varint (process, event->lost.count);
      break;
    default:
      break;
    }
}

/* Returns how many events went into the chunk: all from @first, unless the epoch filled up. */
static guint
write_events (TachoWriter *self, guint first)
{
  GString *const *columns = self->event_columns;
  gint64 last_ns = self->span.first_ns;
  guint64 n_samples = 0;
  guint i;

  for (i = first; i < self->events->len && !tacho_encoder_is_full (self->encoder); i++)
    {
      const TachoEvent *event = &g_array_index (self->events, TachoEvent, i);

      g_string_append_c (columns[TACHO_EVENTS_TYPES], (char) event->type);
      tacho_put_zigzag (columns[TACHO_EVENTS_TIMES], event->time_ns - last_ns);
      tacho_put_varint (columns[TACHO_EVENTS_TASKS],
                        tacho_encoder_task (self->encoder, event->task));
      tacho_put_varint (columns[TACHO_EVENTS_CPUS], event->cpu);
      encode_details (self, event);
      last_ns = event->time_ns;
      n_samples += tacho_event_count_samples (event);
    }
  tacho_encoder_flush (self->encoder);
  write_chunk (self, TACHO_CHUNK_EVENTS, columns, TACHO_EVENTS_N_COLUMNS);
  if (self->write_errno == 0)
    self->n_samples += n_samples;
  if (tacho_encoder_is_full (self->encoder))
    begin_epoch (self);
  return i - first;
}

static void
write_pending (TachoWriter *self)
{
  guint done = 0;

  if (self->meta_columns[TACHO_META_PAIRS]->len + self->meta_columns[TACHO_META_NOTES]->len > 0)
    write_chunk (self, TACHO_CHUNK_META, self->meta_columns, TACHO_META_N_COLUMNS);
  if (!self->span_grew)
    {
      tacho_encoder_flush (self->encoder);
      return;
    }
  do
    done += write_events (self, done);
  while (done < self->events->len);
  g_array_set_size (self->events, 0);
  self->span.first_ns = self->span.last_ns;
  self->span_grew = FALSE;
}

void
tacho_writer_set_dict (TachoWriter *self, TachoDict *dict)
{
  g_autoptr (TachoDict) old = self->dict;

  write_pending (self);
  self->dict = tacho_dict_ref (dict);
  begin_epoch (self);
}

void
tacho_writer_set_clock (TachoWriter *self, gint64 wall_offset_ns)
{
  if (wall_offset_ns != self->wall_offset_ns && self->has_span)
    tacho_writer_mark_gap (self);
  self->wall_offset_ns = wall_offset_ns;
}

static void
put_pair (GString *column, const char *key, const char *value)
{
  const char *texts[] = { key, value };

  for (gsize i = 0; i < G_N_ELEMENTS (texts); i++)
    {
      g_string_append_len (column, texts[i], (gssize) strnlen (texts[i], MAX_META_LENGTH));
      g_string_append_c (column, '\0');
    }
}

void
tacho_writer_set_meta (TachoWriter *self, const char *key, const char *value)
{
  if (value != NULL)
    put_pair (self->meta_columns[TACHO_META_PAIRS], key, value);
  if (self->meta_columns[TACHO_META_PAIRS]->len > TACHO_MAX_CHUNK_SIZE / 4)
    write_pending (self);
}

void
tacho_writer_add_note (TachoWriter *self, const char *key, const char *text)
{
  if (g_hash_table_size (self->notes) < TACHO_MAX_NOTES &&
      g_hash_table_add (self->notes, g_strconcat (key, ":", text, NULL)))
    put_pair (self->meta_columns[TACHO_META_NOTES], key, text);
}

GVariant *
tacho_writer_dup_notes (const TachoWriter *self)
{
  GVariantBuilder notes = G_VARIANT_BUILDER_INIT (G_VARIANT_TYPE ("a(ss)"));
  GHashTableIter iter;
  gpointer note;

  g_hash_table_iter_init (&iter, self->notes);
  while (g_hash_table_iter_next (&iter, &note, NULL))
    {
      g_autofree char *valid = g_utf8_make_valid (note, -1);
      g_auto (GStrv) parts = g_strsplit (valid, ":", 2);

      g_variant_builder_add (&notes, "(ss)", parts[0], parts[1]);
    }
  return g_variant_ref_sink (g_variant_builder_end (&notes));
}

static gboolean
copy_pair (gpointer key, gpointer value, gpointer data)
{
  tacho_writer_set_meta (data, key, value);
  return FALSE;
}

void
tacho_writer_copy_meta (TachoWriter *self, TachoReader *reader)
{
  const GPtrArray *notes = tacho_reader_get_notes (reader);

  g_tree_foreach (tacho_reader_get_all_meta (reader), copy_pair, self);
  for (guint i = 0; i < notes->len; i++)
    {
      const TachoNote *note = notes->pdata[i];

      tacho_writer_add_note (self, note->key, note->text);
    }
}

/* Returns the wall time. */
static gint64
cover (TachoWriter *self, gint64 time_ns)
{
  gint64 wall_ns;

  if (__builtin_add_overflow (time_ns, self->wall_offset_ns, &wall_ns) || wall_ns < 0)
    wall_ns = 0;
  wall_ns = MIN (wall_ns, G_MAXINT64 - 1);
  if (!self->has_span)
    self->span = (TachoSpan){ wall_ns, wall_ns };
  self->span.first_ns = MIN (self->span.first_ns, wall_ns);
  self->span.last_ns = MAX (self->span.last_ns, wall_ns);
  self->has_span = self->span_grew = TRUE;
  return wall_ns;
}

/* With room to spare, so that it seldom changes. */
static void
extend_wait_reach (TachoWriter *self, guint64 reach_ns)
{
  char text[32];

  if (reach_ns <= self->wait_reach_ns)
    return;
  self->wait_reach_ns = 2 * reach_ns;
  g_snprintf (text, sizeof text, "%" G_GUINT64_FORMAT, self->wait_reach_ns);
  tacho_writer_set_meta (self, TACHO_META_WAIT_REACH, text);
}

void
tacho_writer_add (TachoWriter *self, const TachoEvent *event)
{
  TachoEvent stored = *event;

  if (event->type == TACHO_EVENT_WAIT)
    extend_wait_reach (self, event->sample.weight + (guint64) event->sample.lag_ns);
  stored.time_ns = cover (self, event->time_ns);
  g_array_append_val (self->events, stored);
  if (self->events->len == EVENTS_PER_CHUNK)
    write_pending (self);
}

void
tacho_writer_mark (TachoWriter *self, gint64 time_ns)
{
  cover (self, time_ns);
}

void
tacho_writer_mark_gap (TachoWriter *self)
{
  write_pending (self);
  self->has_span = FALSE;
}

gboolean
tacho_writer_flush (TachoWriter *self, GError **error)
{
  write_pending (self);
  return check_written (self, error);
}

gboolean
tacho_writer_finish (TachoWriter *self, GError **error)
{
  write_pending (self);
  write_chunk (self, TACHO_CHUNK_END, NULL, 0);
  return check_written (self, error);
}

guint64
tacho_writer_get_size (const TachoWriter *self)
{
  return self->size;
}

guint64
tacho_writer_get_samples (const TachoWriter *self)
{
  return self->n_samples;
}
