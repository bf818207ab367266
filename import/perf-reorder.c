/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "import/perf-reorder.h"

#include "base/error.h"
#include "base/io.h"
#include "import/perf-features.h"
#include "import/perf-format.h"
#include "import/perf-swap.h"

#define WORD sizeof (guint64)
#define ALLOCATION_OVERHEAD 24

/* A record without its stack dump, so that the unused part of that is never copied. */
typedef struct
{
  gint64 time_ns;
  guint64 number;
  TachoPerfEvent *event;
  TachoRingRecord raw;
  TachoStackCopy stack; /* with no bytes, they are still in the file */
  guint64 stack_offset;
  guint32 size;
  gboolean has_stack;
  guint64 data[];
} Entry;

struct TachoPerfReorder
{
  TachoPerfHeader *header;
  TachoStream *stream;
  TachoPerfFraming *framing;
  gboolean at_end;

  GPtrArray *heap; /* of Entry, the oldest first */
  gsize size;
  guint n_files;
  guint64 n_entries;

  /* A round may overlap the one before it, but not the one before that. */
  gint64 newest_ns;
  gint64 round_ns;
  gint64 horizon_ns;
  gint64 forced_ns;

  Entry *taken;
  guint8 *stack_bytes;
  TachoPerfReorderStats stats;
};

TachoPerfReorder *
tacho_perf_reorder_new (TachoPerfHeader *header, TachoStream *stream, guint64 end, guint n_files)
{
  TachoPerfReorder *self = g_new (TachoPerfReorder, 1);

  *self = (TachoPerfReorder){
    .header = header,
    .stream = stream,
    .framing = tacho_perf_framing_new (stream, end, header->swapped),
    .heap = g_ptr_array_new_with_free_func (g_free),
    .n_files = n_files,
    .stack_bytes = g_malloc (TACHO_PERF_MAX_RECORD),
    .stats.first_ns = G_MAXINT64,
  };
  return self;
}

void
tacho_perf_reorder_free (TachoPerfReorder *self)
{
  tacho_perf_framing_free (self->framing);
  g_ptr_array_unref (self->heap);
  g_free (self->taken);
  g_free (self->stack_bytes);
  g_free (self);
}

static gboolean
is_older (const Entry *a, const Entry *b)
{
  return a->time_ns != b->time_ns ? a->time_ns < b->time_ns : a->number < b->number;
}

static void
push (TachoPerfReorder *self, Entry *entry)
{
  guint at = self->heap->len;

  g_ptr_array_add (self->heap, entry);
  for (; at > 0 && is_older (entry, self->heap->pdata[(at - 1) / 2]); at = (at - 1) / 2)
    self->heap->pdata[at] = self->heap->pdata[(at - 1) / 2];
  self->heap->pdata[at] = entry;
  self->size += entry->size + ALLOCATION_OVERHEAD;
}

static Entry *
pop (TachoPerfReorder *self)
{
  Entry *oldest = g_ptr_array_steal_index_fast (self->heap, 0);
  gpointer *heap = self->heap->pdata;

  for (guint at = 0, child = 1; child < self->heap->len; at = child, child = 2 * at + 1)
    {
      Entry *parent = heap[at];

      child += child + 1 < self->heap->len && is_older (heap[child + 1], heap[child]);
      if (is_older (parent, heap[child]))
        break;
      heap[at] = heap[child];
      heap[child] = parent;
    }
  self->size -= oldest->size + ALLOCATION_OVERHEAD;
  return oldest;
}

/* Where the dump lies in a sample: after its size, and up to the count of the bytes in use. */
static gboolean
find_dump (const TachoPerfFrame *frame, const TachoRecord *record, gsize *start, gsize *end)
{
  const guint8 *bytes;
  guint64 size;

  if (record->type != TACHO_RECORD_SAMPLE || record->sample.user.n_copies == 0)
    return FALSE;
  bytes = record->sample.user.copies[0].bytes;
  memcpy (&size, bytes - WORD, WORD);
  *start = (gsize) (bytes - (const guint8 *) frame->raw.data);
  *end = *start + size;
  return TRUE;
}

static Entry *
entry_new (const TachoPerfFrame *frame, const TachoRecord *record)
{
  const guint8 *data = frame->raw.data;
  Entry entry = { .raw = frame->raw };
  gsize start, end, n_stack_bytes = 0;
  guint8 *copy;
  Entry *self;

  entry.has_stack = find_dump (frame, record, &start, &end);
  if (entry.has_stack)
    {
      entry.stack = record->sample.user.copies[0];
      entry.stack.bytes = NULL;
      entry.stack_offset = frame->file_offset + start;
      entry.raw.size -= end + WORD - start;
      n_stack_bytes = frame->file_offset == 0 ? entry.stack.size : 0;
    }
  entry.size = (guint32) (sizeof entry + entry.raw.size + n_stack_bytes);
  self = g_malloc (entry.size);
  *self = entry;
  self->raw.data = copy = (guint8 *) self->data;
  if (!entry.has_stack)
    {
      memcpy (copy, data, entry.raw.size);
      return self;
    }
  /* A dump of size 0 has no count after it. */
  memcpy (copy, data, start);
  memset (copy + start - WORD, 0, WORD);
  memcpy (copy + start, data + end + WORD, entry.raw.size - start);
  if (frame->file_offset == 0)
    self->stack.bytes = memcpy (copy + entry.raw.size, data + start, n_stack_bytes);
  return self;
}

static TachoDecodeStatus
decode (TachoPerfReorder *self, const TachoPerfLayout *layout, TachoPerfFrame *frame,
        TachoRecord *record)
{
  TachoDecodeStatus status;
  gsize start, end;
  guint64 cookie;

  if (self->header->swapped)
    tacho_perf_swap_record (layout, &frame->raw,
                            tacho_perf_framing_make_writable (self->framing, frame));
  status = tacho_perf_decode_deferring (layout, &frame->raw, record, &cookie);

  /* What was not read does not matter if it all lies inside the dump. */
  if (!frame->sparse ||
      (status == TACHO_DECODE_OK && find_dump (frame, record, &start, &end) &&
       start <= TACHO_PERF_SPARSE_HEAD && end + TACHO_PERF_SPARSE_TAIL >= frame->raw.size))
    return status;
  if (!tacho_perf_framing_complete (self->framing, frame))
    return TACHO_DECODE_CORRUPT;
  return tacho_perf_decode_deferring (layout, &frame->raw, record, &cookie);
}

static gint64
choose_time (const TachoPerfReorder *self, const TachoPerfLayout *layout, const TachoRecord *record)
{
  gint64 time_ns = record->time_ns <= TACHO_PERF_MAX_TIME_NS ? MAX (record->time_ns, 0) : 0;

  /* Unless every kind of record has a time, the order of the file is the best there is. */
  if ((layout->sample_type & PERF_SAMPLE_TIME) == 0 || !layout->sample_id_all)
    return MAX (self->newest_ns, record->type == TACHO_RECORD_SAMPLE ? time_ns : 0);
  return time_ns;
}

static void
add (TachoPerfReorder *self, TachoPerfFrame *frame)
{
  TachoPerfEvent *event = tacho_perf_events_find (&self->header->events, &frame->raw);
  TachoDecodeStatus status = TACHO_DECODE_CORRUPT;
  TachoRecord record;
  Entry *entry;

  if (event != NULL)
    status = decode (self, &event->layout, frame, &record);
  self->stats.undecodable += status == TACHO_DECODE_CORRUPT;
  if (status != TACHO_DECODE_OK)
    return;
  entry = entry_new (frame, &record);
  entry->event = event;
  entry->number = self->n_entries++;
  entry->time_ns = choose_time (self, &event->layout, &record);
  if (entry->time_ns > 0)
    {
      self->stats.first_ns = MIN (self->stats.first_ns, entry->time_ns);
      self->stats.late += entry->time_ns < self->forced_ns;
      self->newest_ns = MAX (self->newest_ns, entry->time_ns);
    }
  push (self, entry);
}

static gboolean
read_one (TachoPerfReorder *self, GError **error)
{
  TachoPerfFrame frame;

  if (!tacho_perf_framing_next (self->framing, &frame))
    {
      self->at_end = TRUE;
      self->stats.damage = tacho_perf_framing_get_damage (self->framing);
      if (g_error_matches (self->stats.damage.error, TACHO_ERROR, TACHO_ERROR_LIMIT))
        return tacho_fail (error, TACHO_ERROR_LIMIT, "%s", self->stats.damage.error->message);
    }
  else if (frame.raw.type == TACHO_PERF_FINISHED_ROUND)
    {
      self->horizon_ns = self->round_ns;
      self->round_ns = self->newest_ns;
    }
  else if (frame.raw.type >= TACHO_PERF_ATTR || frame.raw.type == PERF_RECORD_CGROUP)
    return tacho_perf_read_description (self->header, &frame.raw, error);
  else
    add (self, &frame);
  return TRUE;
}

static gboolean
is_full (const TachoPerfReorder *self)
{
  guint64 wanted = (guint64) self->header->n_cpus * TACHO_PERF_WINDOW_PER_CPU;

  return self->size * self->n_files > CLAMP (wanted, TACHO_PERF_MIN_WINDOW, TACHO_PERF_MAX_WINDOW);
}

gboolean
tacho_perf_reorder_peek (TachoPerfReorder *self, gint64 *time_ns, GError **error)
{
  for (;;)
    {
      if (self->heap->len > 0)
        {
          *time_ns = ((const Entry *) self->heap->pdata[0])->time_ns;
          if (self->at_end || *time_ns < self->horizon_ns)
            return TRUE;
          if (is_full (self))
            {
              self->forced_ns = MAX (self->forced_ns, *time_ns);
              return TRUE;
            }
        }
      if (self->at_end || !read_one (self, error))
        return FALSE;
    }
}

void
tacho_perf_reorder_take (TachoPerfReorder *self, TachoPerfItem *item)
{
  TachoRecord *record = &item->record;
  Entry *entry = pop (self);

  g_free (self->taken);
  self->taken = entry;
  tacho_perf_decode_deferring (&entry->event->layout, &entry->raw, record, &item->cookie);
  record->time_ns = entry->time_ns;
  item->event = entry->event;
  item->misc = entry->raw.misc;
  item->is_user_chain = entry->raw.type == TACHO_PERF_CALLCHAIN_DEFERRED;
  if (entry->has_stack && entry->stack.bytes == NULL)
    {
      gssize got = tacho_pread_all (tacho_stream_get_file (self->stream), self->stack_bytes,
                                    entry->stack.size, entry->stack_offset);

      entry->stack.bytes = self->stack_bytes;
      entry->stack.size = (guint32) MAX (got, 0);
    }
  if (entry->has_stack)
    record->sample.user.copies[record->sample.user.n_copies++] = entry->stack;
}

TachoPerfReorderStats
tacho_perf_reorder_get_stats (const TachoPerfReorder *self)
{
  return self->stats;
}
