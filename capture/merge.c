/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "capture/merge.h"

#include "base/clock.h"
#include "base/order.h"
#include "capture/writer.h"

#define MAX_DECIMALS 400

/* Only this many events of one nanosecond are compared. Real ones are far fewer. */
#define MAX_MET 256

typedef struct
{
  const TachoEvent *event; /* read, and not yet given; or NULL */
  guint decimals;
} Input;

typedef struct
{
  TachoEvent event;
  const TachoReader *reader;
  gboolean was_given;
} Met;

struct TachoMerge
{
  TachoDict *dict;
  GPtrArray *readers;
  TachoSpan range;
  Input *inputs;     /* by reader */
  TachoOrder *order; /* of the readers that wait for their turn; NULL before the first event */
  guint current;
  gboolean has_current;
  GArray *met; /* of Met: the events with the time of the latest */
  guint decimals;
  TachoEvent scaled;
};

TachoMerge *
tacho_merge_new (TachoDict *dict)
{
  TachoMerge *self = g_new0 (TachoMerge, 1);

  self->dict = tacho_dict_ref (dict);
  self->readers = g_ptr_array_new_with_free_func ((GDestroyNotify) tacho_reader_free);
  self->range = TACHO_ALL_TIME;
  self->met = g_array_new (FALSE, FALSE, sizeof (Met));
  return self;
}

static void
stop (TachoMerge *self)
{
  g_clear_pointer (&self->inputs, g_free);
  g_clear_pointer (&self->order, tacho_order_free);
}

void
tacho_merge_free (TachoMerge *self)
{
  stop (self);
  g_array_unref (self->met);
  g_ptr_array_unref (self->readers);
  tacho_dict_unref (self->dict);
  g_free (self);
}

static guint
read_decimals (const TachoReader *reader)
{
  const char *text = tacho_reader_get_meta (reader, "decimals");

  return text != NULL ? (guint) MIN (g_ascii_strtoull (text, NULL, 10), MAX_DECIMALS) : 0;
}

guint
tacho_merge_get_decimals (const TachoMerge *self)
{
  return self->decimals;
}

void
tacho_merge_set_decimals (TachoMerge *self, guint decimals)
{
  self->decimals = MAX (self->decimals, decimals);
}

void
tacho_merge_add (TachoMerge *self, TachoReader *reader)
{
  tacho_merge_set_decimals (self, read_decimals (reader));
  g_ptr_array_add (self->readers, reader);
  tacho_reader_seek (reader, self->range);
  stop (self);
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
  stop (self);
}

static void
start (TachoMerge *self)
{
  self->inputs = g_new0 (Input, self->readers->len);
  self->order = tacho_order_new ();
  self->has_current = FALSE;
  g_array_set_size (self->met, 0);
  for (guint i = 0; i < self->readers->len; i++)
    {
      TachoReader *reader = self->readers->pdata[i];

      self->inputs[i].decimals = read_decimals (reader);
      tacho_reader_seek (reader, self->range);
      tacho_order_offer (self->order, i, tacho_reader_get_extent (reader).first_ns);
    }
}

static gboolean
is_sampled (const Met *met)
{
  return tacho_reader_get_meta (met->reader, "sampler") != NULL;
}

/* An export may lack the command and the parent that its source has. */
static gboolean
is_same_task (const TachoDict *dict, TachoId a, TachoId b)
{
  return a == b || memcmp (tacho_dict_task (dict, a), tacho_dict_task (dict, b),
                           offsetof (TachoTask, command)) == 0;
}

/* For two events of the same time. */
static gboolean
is_same_event (const TachoDict *dict, const Met *first, const Met *second)
{
  const TachoEvent *a = &first->event, *b = &second->event;

  if (a->type != b->type || a->cpu != b->cpu || !is_same_task (dict, a->task, b->task))
    return FALSE;
  if (a->type == TACHO_EVENT_MMAP)
    return a->mmap.runtime_addr == b->mmap.runtime_addr;
  if (a->type == TACHO_EVENT_LOST)
    return a->lost.reason == b->lost.reason && a->lost.count == b->lost.count;
  if (!tacho_event_has_stack (a))
    return TRUE;
  /* A sampler takes one sample of a thread at a time, and a copy of it may have better names.
   * Other writers of captures may have coarse times. */
  return a->sample.kind == b->sample.kind && a->sample.weight == b->sample.weight &&
         a->sample.state == b->sample.state &&
         (a->sample.stack == b->sample.stack || (is_sampled (first) && is_sampled (second)));
}

/* Whether the stream has already given this event from another reader. Folded stacks all have the
 * time 0, and two equal lines of theirs are different samples. */
static gboolean
is_repeat (TachoMerge *self, const TachoReader *reader, const TachoEvent *event)
{
  Met fresh;
  guint n_given = 0, n_own = 0;

  if (self->readers->len == 1 || event->time_ns == 0)
    return FALSE;
  fresh = (Met){ *event, reader, FALSE };
  if (self->met->len > 0 && g_array_index (self->met, Met, 0).event.time_ns != event->time_ns)
    g_array_set_size (self->met, 0);
  for (guint i = 0; i < self->met->len; i++)
    {
      const Met *met = &g_array_index (self->met, Met, i);

      if (is_same_event (self->dict, met, &fresh))
        {
          n_given += met->was_given;
          n_own += met->reader == reader;
        }
    }
  fresh.was_given = n_own >= n_given;
  if (self->met->len < MAX_MET)
    g_array_append_val (self->met, fresh);
  return !fresh.was_given;
}

static const TachoEvent *
scale (TachoMerge *self, const TachoEvent *event, guint decimals)
{
  guint64 *weight = &self->scaled.sample.weight;

  if (decimals >= self->decimals || event->type != TACHO_EVENT_SAMPLE ||
      !g_str_equal (tacho_dict_string (self->dict, event->sample.kind), "samples"))
    return event;
  self->scaled = *event;
  for (; decimals < self->decimals; decimals++)
    *weight = *weight <= G_MAXUINT64 / 10 ? *weight * 10 : G_MAXUINT64;
  return &self->scaled;
}

const TachoEvent *
tacho_merge_next (TachoMerge *self)
{
  gint64 unused_ns;

  if (self->order == NULL)
    start (self);
  while (self->has_current ||
         tacho_order_take (self->order, G_MAXINT64, &self->current, &unused_ns))
    {
      guint number = self->current;
      TachoReader *reader = self->readers->pdata[number];
      Input *input = &self->inputs[number];
      const TachoEvent *event =
          input->event != NULL ? g_steal_pointer (&input->event) : tacho_reader_next (reader);

      self->has_current = event != NULL;
      if (event == NULL)
        continue;
      /* A reader keeps its turn until another has something earlier. */
      if (self->readers->len > 1 &&
          tacho_order_take (self->order, event->time_ns - 1, &self->current, &unused_ns))
        {
          input->event = event;
          tacho_order_offer (self->order, number, event->time_ns);
        }
      else if (!is_repeat (self, reader, event))
        return scale (self, event, input->decimals);
    }
  return NULL;
}

guint
tacho_merge_get_current (const TachoMerge *self)
{
  return self->current;
}

void
tacho_merge_choose_stacks (TachoMerge *self, TachoStackDetail detail)
{
  for (guint i = 0; i < self->readers->len; i++)
    tacho_reader_choose_stacks (self->readers->pdata[i], detail);
  stop (self);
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
  return tacho_merge_dup_host_spans (self, NULL);
}

GArray *
tacho_merge_dup_host_spans (const TachoMerge *self, const char *host)
{
  GArray *result = g_array_new (FALSE, FALSE, sizeof (TachoSpan));
  TachoSpan *spans;
  guint count = 0;

  for (guint i = 0; i < self->readers->len; i++)
    {
      const GArray *own = tacho_reader_get_spans (self->readers->pdata[i]);

      if (host == NULL ||
          g_strcmp0 (host, tacho_reader_get_meta (self->readers->pdata[i], "host")) == 0)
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
  g_autofree char *decimals = g_strdup_printf ("%u", self->decimals);
  const TachoEvent *event;
  gboolean must_say_part = FALSE;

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
        else
          must_say_part |= tacho_event_is_sampled (event);
      tacho_writer_mark (writer, span.last_ns);
      tacho_writer_mark_gap (writer);
    }

  /* Last, because reading may have found damage to note. */
  for (guint i = 0; i < self->readers->len; i++)
    {
      tacho_writer_copy_meta (writer, self->readers->pdata[i]);
      must_say_part &= tacho_reader_get_meta (self->readers->pdata[i], "filter") == NULL;
    }
  if (must_say_part)
    tacho_writer_add_note (writer, "filtered",
                           "this is a part of a recording, and its shares are of that part");
  if (self->decimals > 0)
    tacho_writer_set_meta (writer, "decimals", decimals);
  return tacho_writer_finish (writer, error);
}
