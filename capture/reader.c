/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "capture/reader.h"

#include "base/error.h"
#include "base/io.h"
#include "capture/decoder.h"
#include "capture/survey.h"
#include "capture/waits.h"

#include <errno.h>
#include <fcntl.h>

/* Looking a stack up misses the cache, so that starts this many samples early. */
#define STACKS_AHEAD 16

/* What the decoder gives for a string whose definition was lost. */
#define LOST_KIND "[damaged]"

struct TachoReader
{
  TachoSurvey survey;
  TachoDict *dict;

  TachoSpan range;
  guint end_chunk; /* after a seek by bytes; else 0 */
  TachoStackDetail detail;
  gboolean omits_addresses;
  TachoLateStack late_stack;
  guint next_chunk;
  TachoDecoder *decoder;
  TachoDecoder *spare_decoder;
  guint epoch_first; /* the chunks that the decoder serves */
  guint epoch_end;

  const TachoChunk *chunk; /* the one being read, or NULL */
  TachoPayload payload;
  gint64 time_ns; /* of the last event, as it is stored */
  TachoEvent event;
  TachoCursor stacks_ahead;
};

static TachoChunk *
chunk_at (const TachoReader *self, guint i)
{
  return tacho_survey_get_chunk (&self->survey, i);
}

gboolean
tacho_reader_recognizes (const void *start, gsize size)
{
  TachoChunk chunk;

  if (size > 0 && memcmp (start, TACHO_FILE_MAGIC, MIN (size, TACHO_FILE_MAGIC_SIZE)) == 0)
    return TRUE;
  for (gsize i = 0; i + TACHO_CHUNK_HEADER_SIZE <= size; i++)
    if (tacho_chunk_decode_header ((const guint8 *) start + i, &chunk))
      return TRUE;
  return FALSE;
}

TachoReader *
tacho_reader_new (int fd, const char *name, TachoDict *dict, GError **error)
{
  g_autoptr (TachoReader) self = g_new0 (TachoReader, 1);

  self->dict = tacho_dict_ref (dict);
  self->range = TACHO_ALL_TIME;
  return tacho_survey_init (&self->survey, fd, name, error) ? g_steal_pointer (&self) : NULL;
}

TachoReader *
tacho_reader_open (const char *path, TachoDict *dict, GError **error)
{
  tacho_autofd int fd = open (path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

  if (fd < 0)
    {
      tacho_fail_errno (error, errno, "cannot open %s", path);
      return NULL;
    }
  return tacho_reader_new (fd, path, dict, error);
}

static void
unload (TachoReader *self)
{
  g_clear_pointer (&self->decoder, tacho_decoder_unref);
  g_clear_pointer (&self->spare_decoder, tacho_decoder_unref);
  tacho_payload_clear (&self->payload);
  self->chunk = NULL;
}

void
tacho_reader_free (TachoReader *self)
{
  unload (self);
  tacho_survey_clear (&self->survey);
  tacho_dict_unref (self->dict);
  g_free (self);
}

void
tacho_reader_seek (TachoReader *self, TachoSpan range)
{
  self->range = range;
  self->next_chunk = self->end_chunk = 0;
  self->chunk = NULL;
}

GArray *
tacho_reader_dup_pieces (const TachoReader *self)
{
  GArray *pieces = g_array_new (FALSE, FALSE, sizeof (TachoPiece));

  for (guint i = 0; i < self->survey.index.chunks->len; i++)
    {
      TachoPiece piece = { tacho_chunk_get_end_offset (chunk_at (self, i)),
                           chunk_at (self, i)->span };

      if (chunk_at (self, i)->type == TACHO_CHUNK_EVENTS)
        g_array_append_val (pieces, piece);
    }
  return pieces;
}

void
tacho_reader_seek_bytes (TachoReader *self, guint64 offset, guint64 end_offset)
{
  tacho_reader_seek (self, TACHO_ALL_TIME);
  for (guint i = 0; i < self->survey.index.chunks->len; i++)
    {
      self->next_chunk += tacho_chunk_get_end_offset (chunk_at (self, i)) <= offset;
      self->end_chunk += tacho_chunk_get_end_offset (chunk_at (self, i)) <= end_offset;
    }
}

void
tacho_reader_choose_stacks (TachoReader *self, TachoStackDetail detail)
{
  self->detail = detail;
  self->next_chunk = 0;
  unload (self);
}

void
tacho_reader_omit_addresses (TachoReader *self)
{
  unload (self);
  self->omits_addresses = TRUE;
}

TachoLateStack
tacho_reader_get_late_stack (const TachoReader *self)
{
  return self->late_stack;
}

TachoId
tacho_late_stack_look_up (TachoLateStack stack)
{
  TachoEnd end;

  return tacho_decoder_stack (stack.decoder, stack.id, &end);
}

void
tacho_late_stack_keep (TachoLateStack *place, TachoLateStack stack)
{
  if (stack.decoder != NULL)
    tacho_decoder_ref (stack.decoder);
  g_clear_pointer (&place->decoder, tacho_decoder_unref);
  *place = stack;
}

static gboolean
share_epoch (const TachoChunk *a, const TachoChunk *b)
{
  return a->epoch == b->epoch && a->part == b->part;
}

/* A late stack may still hold the last decoder, but seldom the one before it. */
static void
renew_decoder (TachoReader *self)
{
  TachoDecoder *spare = self->spare_decoder;

  if (self->decoder != NULL && tacho_decoder_reset (self->decoder))
    return;
  self->spare_decoder = self->decoder;
  if (spare != NULL && !tacho_decoder_reset (spare))
    g_clear_pointer (&spare, tacho_decoder_unref);
  self->decoder =
      spare != NULL ? spare : tacho_decoder_new (self->dict, self->omits_addresses, self->detail);
}

/* Reads all definitions of the epoch that chunk @i is in: a name may come after its samples. */
static void
load_epoch (TachoReader *self, guint i)
{
  const TachoChunk *chunk = chunk_at (self, i);

  if (self->decoder != NULL && i >= self->epoch_first && i < self->epoch_end)
    return;
  renew_decoder (self);
  while (i > 0 && share_epoch (chunk_at (self, i - 1), chunk))
    i--;
  for (self->epoch_first = i;
       i < self->survey.index.chunks->len && share_epoch (chunk_at (self, i), chunk); i++)
    if (chunk_at (self, i)->type == TACHO_CHUNK_DEFINITIONS &&
        !(tacho_payload_load (&self->payload, self->survey.fd, chunk_at (self, i)) &&
          tacho_decoder_add (self->decoder, &self->payload)))
      tacho_survey_mark_damaged (&self->survey, chunk_at (self, i));
  self->epoch_end = i;
}

static gboolean
is_wanted (const TachoReader *self, const TachoChunk *chunk)
{
  return chunk->type == TACHO_CHUNK_EVENTS && chunk->span.last_ns >= self->range.first_ns &&
         MAX (chunk->span.first_ns, 0) - self->survey.wait_reach_ns < self->range.last_ns;
}

void
tacho_reader_add_progress (const TachoReader *self, guint64 *done, guint64 *all)
{
  for (guint i = 0; i < self->survey.index.chunks->len; i++)
    if (is_wanted (self, chunk_at (self, i)))
      {
        *done += i < self->next_chunk ? chunk_at (self, i)->stored_size : 0;
        *all += chunk_at (self, i)->stored_size;
      }
}

void
tacho_reader_load_locations (TachoReader *self)
{
  for (guint i = 0; i < self->survey.index.chunks->len; i++)
    if (is_wanted (self, chunk_at (self, i)))
      {
        load_epoch (self, i);
        tacho_decoder_load_locations (self->decoder);
        i = self->epoch_end - 1;
      }
  unload (self);
  self->next_chunk = 0;
}

static gboolean
load_next_chunk (TachoReader *self)
{
  for (; self->next_chunk < self->survey.index.chunks->len; self->next_chunk++)
    {
      const TachoChunk *chunk = chunk_at (self, self->next_chunk);

      /* The next pieces will follow, so the epoch stays loaded. */
      if (self->end_chunk != 0 && self->next_chunk >= self->end_chunk)
        {
          self->chunk = NULL;
          return FALSE;
        }
      if (!is_wanted (self, chunk))
        continue;
      load_epoch (self, self->next_chunk);
      if (tacho_payload_load (&self->payload, self->survey.fd, chunk) &&
          tacho_cursor_left (&self->payload.columns[TACHO_EVENTS_TYPES]) <= TACHO_MAX_CHUNK_EVENTS)
        {
          self->chunk = chunk;
          self->stacks_ahead = self->payload.columns[TACHO_EVENTS_SAMPLE_STACKS];
          for (guint i = 0; i < STACKS_AHEAD; i++)
            tacho_cursor_varint (&self->stacks_ahead);
          self->time_ns = chunk->span.first_ns;
          self->next_chunk++;
          return TRUE;
        }
      tacho_survey_mark_damaged (&self->survey, chunk);
    }
  unload (self);
  return FALSE;
}

static gboolean
decode_sample (TachoReader *self, gboolean wanted)
{
  TachoCursor *stacks = &self->payload.columns[TACHO_EVENTS_SAMPLE_STACKS];
  TachoCursor *details = &self->payload.columns[TACHO_EVENTS_SAMPLE_DETAILS];
  TachoEvent *event = &self->event;
  guint64 stack = tacho_cursor_varint (stacks);
  guint64 end;

  if (self->detail != TACHO_STACKS_NONE)
    tacho_decoder_prefetch_stack (self->decoder, tacho_cursor_varint (&self->stacks_ahead));
  event->sample.kind = tacho_decoder_string (self->decoder, tacho_cursor_varint (details));
  event->sample.weight = tacho_cursor_varint (details);
  event->sample.count = tacho_cursor_varint (details);
  end = tacho_cursor_varint (details);
  event->sample.end = (TachoEnd) MIN (end, TACHO_N_ENDS);
  event->sample.state = TACHO_STATE_RUNNING;
  event->sample.lag_ns = 0;
  if (wanted && self->detail == TACHO_STACKS_LATE)
    {
      event->sample.stack = tacho_decoder_known_stack (self->decoder, stack, &event->sample.end);
      self->late_stack = (TachoLateStack){ event->sample.stack == 0 ? self->decoder : NULL, stack };
    }
  else if (wanted)
    event->sample.stack = tacho_decoder_stack (self->decoder, stack, &event->sample.end);
  return !stacks->failed && !details->failed;
}

static gboolean
decode_process_event (TachoReader *self)
{
  TachoCursor *details = &self->payload.columns[TACHO_EVENTS_PROCESS_DETAILS];
  TachoEvent *event = &self->event;
  guint64 reason;

  switch (event->type)
    {
    case TACHO_EVENT_MMAP:
      event->mmap.runtime_addr = tacho_cursor_varint (details);
      event->mmap.size = tacho_cursor_varint (details);
      event->mmap.file_offset = tacho_cursor_varint (details);
      event->mmap.file = tacho_decoder_file (self->decoder, tacho_cursor_varint (details));
      break;
    case TACHO_EVENT_COMM:
      event->comm.exec = tacho_cursor_varint (details) != 0;
      break;
    case TACHO_EVENT_FORK:
      event->fork.parent_pid = (gint32) tacho_cursor_zigzag (details);
      event->fork.parent_tid = (gint32) tacho_cursor_zigzag (details);
      break;
    case TACHO_EVENT_LOST:
      reason = tacho_cursor_varint (details);
      event->lost.reason = (TachoLoss) MIN (reason, TACHO_N_LOSSES);
      event->lost.count = tacho_cursor_varint (details);
      break;
    default:
      break;
    }
  return !details->failed;
}

static gboolean
decode_wait (TachoReader *self, gboolean *wanted)
{
  TachoEvent *event = &self->event;
  TachoStoredWait stored;

  if (!tacho_wait_decode (self->payload.columns, event, &stored))
    return FALSE;
  *wanted = tacho_wait_cut (event, self->range);
  if (!*wanted)
    return TRUE;
  event->sample.stack = tacho_decoder_stack (self->decoder, stored.stack, &event->sample.end);
  event->sample.waker.task = tacho_decoder_task (self->decoder, stored.waker_task);
  event->sample.waker.stack =
      tacho_decoder_stack (self->decoder, stored.waker_stack, &event->sample.waker.end);
  return TRUE;
}

/* Returns whether the event is one to give out. */
static gboolean
decode_event (TachoReader *self)
{
  TachoCursor *columns = self->payload.columns;
  TachoEvent *event = &self->event;
  gint64 step_ns = tacho_cursor_zigzag (&columns[TACHO_EVENTS_TIMES]);
  gboolean sound = !__builtin_add_overflow (self->time_ns, step_ns, &self->time_ns) &&
                   self->time_ns >= self->chunk->span.first_ns &&
                   self->time_ns <= self->chunk->span.last_ns;
  gboolean wanted = self->time_ns >= self->range.first_ns && self->time_ns < self->range.last_ns;

  event->time_ns = self->time_ns;
  event->type = tacho_cursor_u8 (&columns[TACHO_EVENTS_TYPES]);
  event->task =
      tacho_decoder_task (self->decoder, tacho_cursor_varint (&columns[TACHO_EVENTS_TASKS]));
  event->cpu = (guint32) tacho_cursor_varint (&columns[TACHO_EVENTS_CPUS]);
  if (sound && !columns[TACHO_EVENTS_TIMES].failed && !columns[TACHO_EVENTS_TASKS].failed &&
      (event->type == TACHO_EVENT_SAMPLE ? decode_sample (self, wanted)
       : tacho_event_has_stack (event)   ? decode_wait (self, &wanted)
                                         : decode_process_event (self)))
    return wanted && event->type < TACHO_N_EVENT_TYPES;
  tacho_survey_mark_damaged (&self->survey, g_steal_pointer (&self->chunk));
  return FALSE;
}

const TachoEvent *
tacho_reader_next (TachoReader *self)
{
  for (;;)
    {
      if (self->chunk != NULL && tacho_cursor_left (&self->payload.columns[TACHO_EVENTS_TYPES]) > 0)
        {
          if (decode_event (self))
            return &self->event;
        }
      else if (!load_next_chunk (self))
        return NULL;
    }
}

void
tacho_reader_require_kinds (TachoReader *self)
{
  TachoStackDetail detail = self->detail;
  TachoSpan range = self->range;
  const TachoEvent *event;

  if (!tacho_reader_is_damaged (self))
    return;
  tacho_reader_choose_stacks (self, TACHO_STACKS_NONE);
  tacho_reader_seek (self, TACHO_ALL_TIME);
  while ((event = tacho_reader_next (self)) != NULL)
    if (event->type == TACHO_EVENT_SAMPLE &&
        g_str_equal (tacho_dict_string (self->dict, event->sample.kind), LOST_KIND))
      {
        chunk_at (self, self->next_chunk - 1)->type = TACHO_CHUNK_DROPPED;
        self->chunk = NULL;
      }
  tacho_survey_find_spans (&self->survey);
  tacho_reader_choose_stacks (self, detail);
  tacho_reader_seek (self, range);
}

gboolean
tacho_reader_is_damaged (const TachoReader *self)
{
  return self->survey.damage_note != NULL;
}

const char *
tacho_reader_get_name (const TachoReader *self)
{
  return self->survey.name;
}

TachoDict *
tacho_reader_get_dict (const TachoReader *self)
{
  return self->dict;
}

guint
tacho_reader_get_version (const TachoReader *self)
{
  return self->survey.index.version;
}

guint64
tacho_reader_get_size (const TachoReader *self)
{
  return self->survey.index.size;
}

guint64
tacho_reader_get_whole_size (const TachoReader *self)
{
  return tacho_survey_get_whole_size (&self->survey);
}

const char *
tacho_reader_get_meta (const TachoReader *self, const char *key)
{
  return g_tree_lookup (self->survey.meta, key);
}

GTree *
tacho_reader_get_all_meta (const TachoReader *self)
{
  return self->survey.meta;
}

GPtrArray *
tacho_reader_get_notes (const TachoReader *self)
{
  return self->survey.notes;
}

gboolean
tacho_reader_is_complete (const TachoReader *self)
{
  return tacho_survey_is_complete (&self->survey);
}

void
tacho_reader_expect_growth (TachoReader *self)
{
  for (guint i = self->survey.notes->len; i-- > 0;)
    if (g_str_equal (((TachoNote *) self->survey.notes->pdata[i])->key, "cut"))
      g_ptr_array_remove_index (self->survey.notes, i);
}

const GArray *
tacho_reader_get_spans (const TachoReader *self)
{
  return self->survey.spans;
}

TachoSpan
tacho_reader_get_extent (const TachoReader *self)
{
  TachoSpan extent = { self->survey.spans->len > 0 ? G_MAXINT64 : 0, 0 };

  for (guint i = 0; i < self->survey.spans->len; i++)
    {
      extent.first_ns =
          MIN (extent.first_ns, g_array_index (self->survey.spans, TachoSpan, i).first_ns);
      extent.last_ns =
          MAX (extent.last_ns, g_array_index (self->survey.spans, TachoSpan, i).last_ns);
    }
  return extent;
}
