/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/history/filtered-copy.h"

#include "base/io.h"
#include "base/map.h"
#include "capture/writer.h"

typedef struct
{
  TachoDict *dict;
  TachoWriter *writer;
  TachoFilter *filter;
  guint32 owner;
  gboolean hides_losses;
  gboolean hides_unproved;
  TachoMap
      own_tasks; /* from a task of the owner's to the same without others' processes above it */
} FilteredCopy;

/* What any user can learn of the machine anyway. */
static const char *const public_meta[] = {
  "event",       "frequency", "sampler",       "ring",    "host",
  "kernel",      "cpus",      "tacho_version", "inlines", "unwind",
  "stack_limit", "ring_size", "distribution",  "waits",   NULL,
};

/* A task inside exec or exit has no frame of its own, and its time still needs a row. */
static TachoId
add_kernel_stand_in (TachoDict *dict)
{
  TachoSymbol symbol = { .function = tacho_dict_add_string (dict, "[kernel]") };
  TachoId name = tacho_dict_add_symbol (dict, &symbol);

  return tacho_dict_add_stack (dict, 0,
                               tacho_dict_add_named_location (dict, 0, TACHO_CODE_NATIVE, name));
}

/* An interrupt does its work, for whomever, on top of the task that happens to run. */
static TachoId
strip_kernel_frames (const TachoDict *dict, TachoId stack)
{
  while (stack != 0 && tacho_dict_location (dict, tacho_dict_stack (dict, stack)->location)->code ==
                           TACHO_CODE_KERNEL)
    stack = tacho_dict_stack (dict, stack)->caller;
  return stack;
}

static TachoId
cut_ancestors (FilteredCopy *self, TachoId id)
{
  TachoTask task = *tacho_dict_task (self->dict, id);

  if (task.parent == 0)
    return id;
  if (tacho_map_get (&self->own_tasks, id) == 0)
    {
      task.parent = tacho_dict_task (self->dict, task.parent)->owner == self->owner
                        ? cut_ancestors (self, task.parent)
                        : 0;
      tacho_map_set (&self->own_tasks, id, tacho_dict_add_task (self->dict, &task));
    }
  return tacho_map_get (&self->own_tasks, id);
}

static void
restrict_waker (FilteredCopy *self, TachoWaker *waker)
{
  const TachoTask *task = tacho_dict_task (self->dict, waker->task);

  if (task->pid != 0 && task->owner != self->owner)
    *waker = tacho_waker_add_nameless (self->dict, TACHO_WAKER_HIDDEN);
  waker->task = cut_ancestors (self, waker->task);
  waker->stack = strip_kernel_frames (self->dict, waker->stack);
}

static void
copy_event (FilteredCopy *self, const TachoEvent *event)
{
  TachoEvent own;
  guint32 owner;

  if (self->owner == TACHO_NO_UID)
    {
      if (tacho_filter_accepts (event, self->filter))
        tacho_writer_add (self->writer, event);
      return;
    }

  /* A loss counts everyone's samples. */
  self->hides_losses |= event->type == TACHO_EVENT_LOST;
  if (!tacho_event_has_stack (event) || event->task == 0)
    return;

  /* This ignores the filter, or the note would tell what others ran. */
  owner = tacho_dict_task (self->dict, event->task)->owner;
  self->hides_unproved |= owner == TACHO_NO_UID;
  if (owner != self->owner || !tacho_filter_accepts (event, self->filter))
    return;
  own = *event;
  own.task = cut_ancestors (self, event->task);
  own.sample.stack = strip_kernel_frames (self->dict, event->sample.stack);
  if (own.sample.stack == 0 && own.sample.end == TACHO_END_KERNEL_THREAD)
    own.sample.stack = add_kernel_stand_in (self->dict);
  if (event->type == TACHO_EVENT_WAKE)
    restrict_waker (self, &own.sample.waker);
  tacho_writer_add (self->writer, &own);
}

/* Spans and events are both taken in file order, which after a step of the clock is not the order
 * of their times. */
static void
copy_events (FilteredCopy *self, TachoReader *source, TachoSpan range)
{
  const GArray *spans = tacho_reader_get_spans (source);
  const TachoEvent *event;

  tacho_reader_seek (source, range);
  event = tacho_reader_next (source);
  for (guint i = 0; i < spans->len; i++)
    {
      gint64 first_ns = MAX (g_array_index (spans, TachoSpan, i).first_ns, range.first_ns);
      gint64 last_ns = MIN (g_array_index (spans, TachoSpan, i).last_ns, range.last_ns);

      if (first_ns > last_ns)
        continue;
      tacho_writer_mark (self->writer, first_ns);
      for (; event != NULL && event->time_ns >= first_ns && event->time_ns <= last_ns;
           event = tacho_reader_next (source))
        copy_event (self, event);
      tacho_writer_mark (self->writer, last_ns);
      tacho_writer_mark_gap (self->writer);
    }
}

static gboolean
copy_meta (gpointer key, gpointer value, gpointer data)
{
  FilteredCopy *self = data;

  if (self->owner == TACHO_NO_UID || g_strv_contains (public_meta, key))
    tacho_writer_set_meta (self->writer, key, value);
  return FALSE;
}

static void
copy_notes (FilteredCopy *self, TachoReader *source)
{
  const GPtrArray *notes = tacho_reader_get_notes (source);

  for (guint i = 0; i < notes->len; i++)
    {
      const TachoNote *note = g_ptr_array_index (notes, i);

      if (self->owner == TACHO_NO_UID ? !g_str_equal (note->key, "cut")
                                      : g_str_equal (note->key, "damaged"))
        tacho_writer_add_note (self->writer, note->key, note->text);
    }
  if (self->hides_losses)
    tacho_writer_add_note (self->writer, "machine-losses",
                           "the daemon lost records in this time, and some may have been yours; "
                           "'tacho status' counts its losses");
  if (self->hides_unproved)
    tacho_writer_add_note (self->writer, "unproved-owner",
                           "your short processes, and the last second of others, may be missing: "
                           "without the BPF sampler the daemon cannot prove whose they were; run "
                           "with sudo to see them");
}

int
tacho_filtered_copy_make (TachoReader *source, const TachoFilterSpec *spec, guint32 owner,
                          GError **error)
{
  TachoDict *dict = tacho_reader_get_dict (source);
  g_autoptr (TachoFilter) filter = tacho_filter_new (spec, dict, error);
  tacho_autofd int fd = filter != NULL ? tacho_open_memory_file (error) : -1;
  g_autoptr (TachoWriter) writer = fd >= 0 ? tacho_writer_new (fd, dict, error) : NULL;
  FilteredCopy filtered_copy = { dict, writer, filter, .owner = owner };

  if (writer == NULL)
    return -1;
  g_tree_foreach (tacho_reader_get_all_meta (source), copy_meta, &filtered_copy);
  copy_events (&filtered_copy, source, spec->range);
  copy_notes (&filtered_copy, source);
  tacho_map_clear (&filtered_copy.own_tasks);
  return tacho_writer_finish (writer, error) ? g_steal_fd (&fd) : -1;
}
