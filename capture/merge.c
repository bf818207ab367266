/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "capture/merge.h"

#include "base/clock.h"
#include "capture/writer.h"

typedef struct
{
  TachoReader *reader;
  const TachoEvent *event; /* NULL until it is read; then @time_ns is only a lower bound */
  gint64 time_ns;
} Input;

struct TachoMerge
{
  TachoDict *dict;
  GPtrArray *readers;
  TachoSpan range;
  GArray *heap; /* of Input, the earliest first; NULL before the first event */
};

TachoMerge *
tacho_merge_new (TachoDict *dict)
{
  TachoMerge *self = g_new0 (TachoMerge, 1);

  self->dict = tacho_dict_ref (dict);
  self->readers = g_ptr_array_new_with_free_func ((GDestroyNotify) tacho_reader_free);
  self->range = TACHO_ALL_TIME;
  return self;
}

void
tacho_merge_free (TachoMerge *self)
{
  g_clear_pointer (&self->heap, g_array_unref);
  g_ptr_array_unref (self->readers);
  tacho_dict_unref (self->dict);
  g_free (self);
}

void
tacho_merge_add (TachoMerge *self, TachoReader *reader)
{
  g_ptr_array_add (self->readers, reader);
  tacho_reader_seek (reader, self->range);
  g_clear_pointer (&self->heap, g_array_unref);
}

TachoDict *
tacho_merge_get_dict (const TachoMerge *self)
{
  return self->dict;
}

const GPtrArray *
tacho_merge_get_readers (const TachoMerge *self)
{
  return self->readers;
}

void
tacho_merge_seek (TachoMerge *self, TachoSpan range)
{
  self->range = range;
  for (guint i = 0; i < self->readers->len; i++)
    tacho_reader_seek (self->readers->pdata[i], range);
  g_clear_pointer (&self->heap, g_array_unref);
}

static void
sift_down (GArray *heap, guint i)
{
  Input *inputs = (void *) heap->data;

  for (guint child; (child = 2 * i + 1) < heap->len; i = child)
    {
      Input parent = inputs[i];

      if (child + 1 < heap->len && inputs[child + 1].time_ns < inputs[child].time_ns)
        child++;
      if (parent.time_ns <= inputs[child].time_ns)
        break;
      inputs[i] = inputs[child];
      inputs[child] = parent;
    }
}

static void
start (TachoMerge *self)
{
  self->heap = g_array_new (FALSE, FALSE, sizeof (Input));
  for (guint i = 0; i < self->readers->len; i++)
    {
      TachoReader *reader = self->readers->pdata[i];
      Input input = { reader, NULL, tacho_reader_get_extent (reader).first_ns };

      tacho_reader_seek (reader, self->range);
      g_array_append_val (self->heap, input);
    }
  for (guint i = self->heap->len / 2; i-- > 0;)
    sift_down (self->heap, i);
}

const TachoEvent *
tacho_merge_next (TachoMerge *self)
{
  if (self->heap == NULL)
    start (self);
  while (self->heap->len > 0)
    {
      Input *first = &g_array_index (self->heap, Input, 0);

      if (first->event != NULL)
        return g_steal_pointer (&first->event);
      first->event = tacho_reader_next (first->reader);
      if (first->event != NULL)
        first->time_ns = first->event->time_ns;
      else
        g_array_remove_index_fast (self->heap, 0);
      sift_down (self->heap, 0);
    }
  return NULL;
}

static int
compare_spans (gconstpointer a, gconstpointer b)
{
  gint64 left = ((const TachoSpan *) a)->first_ns;
  gint64 right = ((const TachoSpan *) b)->first_ns;

  return (left > right) - (left < right);
}

GArray *
tacho_merge_dup_spans (const TachoMerge *self)
{
  GArray *result = g_array_new (FALSE, FALSE, sizeof (TachoSpan));
  TachoSpan *spans;
  guint count = 0;

  for (guint i = 0; i < self->readers->len; i++)
    {
      const GArray *own = tacho_reader_get_spans (self->readers->pdata[i]);

      g_array_append_vals (result, own->data, own->len);
    }
  g_array_sort (result, compare_spans);
  spans = (void *) result->data;
  for (guint i = 0; i < result->len; i++)
    {
      TachoSpan span = { MAX (spans[i].first_ns, self->range.first_ns),
                         MIN (spans[i].last_ns, self->range.last_ns) };

      if (span.first_ns > span.last_ns)
        continue;
      if (count > 0 && span.first_ns - spans[count - 1].last_ns <= TACHO_NS_PER_MS)
        spans[count - 1].last_ns = MAX (spans[count - 1].last_ns, span.last_ns);
      else
        spans[count++] = span;
    }
  return g_array_set_size (result, count);
}

gboolean
tacho_merge_save (TachoMerge *self, int fd, TachoEventFilter filter, gpointer data, GError **error)
{
  g_autoptr (TachoWriter) writer = tacho_writer_new (fd, self->dict, error);
  g_autoptr (GArray) spans = tacho_merge_dup_spans (self);
  const TachoEvent *event;

  if (writer == NULL)
    return FALSE;
  tacho_merge_seek (self, self->range);
  event = tacho_merge_next (self);
  for (guint i = 0; i < spans->len; i++)
    {
      TachoSpan span = g_array_index (spans, TachoSpan, i);

      tacho_writer_mark (writer, span.first_ns);
      for (; event != NULL && event->time_ns <= span.last_ns; event = tacho_merge_next (self))
        if (filter == NULL || filter (event, data))
          tacho_writer_add (writer, event);
      tacho_writer_mark (writer, span.last_ns);
      tacho_writer_mark_gap (writer);
    }

  /* Last, because reading may have found damage to note. */
  for (guint i = 0; i < self->readers->len; i++)
    tacho_writer_copy_meta (writer, self->readers->pdata[i]);
  return tacho_writer_finish (writer, error);
}
