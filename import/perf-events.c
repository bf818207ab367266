/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "import/perf-events.h"

#include "base/error.h"
#include "import/perf-format.h"
#include "import/perf-swap.h"

#define MAX_NAME_LENGTH 1024

/* For files that lost their list of names. In the order of the kernel's numbers. */
static const char *const hardware_names[] = {
  "cycles",
  "instructions",
  "cache-references",
  "cache-misses",
  "branches",
  "branch-misses",
  "bus-cycles",
  "stalled-cycles-frontend",
  "stalled-cycles-backend",
  "ref-cycles",
};
static const char *const software_names[] = {
  "cpu-clock",    "task-clock",   "page-faults",      "context-switches", "cpu-migrations",
  "minor-faults", "major-faults", "alignment-faults", "emulation-faults", "dummy",
};

static char *
make_default_name (const struct perf_event_attr *attr)
{
  /* On a hybrid processor, the upper half says which kind of core. */
  guint32 hardware = (guint32) attr->config;

  if (attr->type == PERF_TYPE_HARDWARE && hardware < G_N_ELEMENTS (hardware_names))
    return g_strdup (hardware_names[hardware]);
  if (attr->type == PERF_TYPE_SOFTWARE && attr->config < G_N_ELEMENTS (software_names))
    return g_strdup (software_names[attr->config]);
  return g_strdup_printf ("event-%u-0x%llx", attr->type, attr->config);
}

static void
event_free (gpointer data)
{
  TachoPerfEvent *event = data;

  g_free (event->default_name);
  g_free (event->given_name);
  g_free (event);
}

void
tacho_perf_events_init (TachoPerfEvents *self, gboolean swapped)
{
  *self =
      (TachoPerfEvents){ .all = g_ptr_array_new_with_free_func (event_free), .swapped = swapped };
}

void
tacho_perf_events_clear (TachoPerfEvents *self)
{
  g_clear_pointer (&self->all, g_ptr_array_unref);
  tacho_map_clear (&self->by_id);
}

gboolean
tacho_perf_events_add (TachoPerfEvents *self, TachoCursor attr, TachoCursor ids, GError **error)
{
  TachoPerfEvent *event;

  if (self->all->len == TACHO_PERF_MAX_EVENTS)
    return tacho_fail (error, TACHO_ERROR_LIMIT, "it has more events than the limit of %d",
                       TACHO_PERF_MAX_EVENTS);
  if (self->by_id.count + tacho_cursor_left (&ids) / sizeof (guint64) > TACHO_PERF_MAX_IDS)
    return tacho_fail (error, TACHO_ERROR_LIMIT, "it has more event ids than the limit of %d",
                       TACHO_PERF_MAX_IDS);
  event = g_new0 (TachoPerfEvent, 1);
  memcpy (&event->attr, attr.at, MIN (tacho_cursor_left (&attr), sizeof event->attr));
  if (self->swapped)
    tacho_perf_swap_attr (&event->attr);
  event->default_name = make_default_name (&event->attr);
  event->layout = tacho_perf_layout (&event->attr, event->default_name);
  g_ptr_array_add (self->all, event);
  while (tacho_cursor_left (&ids) >= sizeof (guint64))
    tacho_map_set (&self->by_id, tacho_perf_u64 (&ids, self->swapped), self->all->len);
  return TRUE;
}

TachoPerfEvent *
tacho_perf_events_get (const TachoPerfEvents *self, guint index)
{
  return index < self->all->len ? g_ptr_array_index (self->all, index) : NULL;
}

TachoPerfEvent *
tacho_perf_events_find_id (const TachoPerfEvents *self, guint64 id)
{
  return tacho_perf_events_get (self, tacho_map_get (&self->by_id, id) - 1);
}

static gsize
size_of_fields (guint64 fields)
{
  return (gsize) __builtin_popcountll (fields) * sizeof (guint64);
}

/* perf sees to it that the id has the same place in the records of all events. */
static guint64
read_id (const TachoPerfLayout *layout, const TachoRingRecord *raw, gboolean swapped)
{
  const guint64 before = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
  const guint64 after = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
  guint64 others = layout->sample_type & PERF_SAMPLE_IDENTIFIER ? 0 : layout->sample_type;
  TachoCursor in = tacho_cursor (raw->data, raw->size);

  if ((layout->sample_type & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER)) == 0)
    return 0;
  if (raw->type == PERF_RECORD_SAMPLE)
    tacho_cursor_take (&in, size_of_fields (others & before));
  else if (layout->sample_id_all)
    tacho_cursor_take (&in, raw->size - sizeof (guint64) - size_of_fields (others & after));
  else
    return 0;
  return tacho_perf_u64 (&in, swapped);
}

TachoPerfEvent *
tacho_perf_events_find (const TachoPerfEvents *self, const TachoRingRecord *raw)
{
  TachoPerfEvent *first = tacho_perf_events_get (self, 0);
  TachoPerfEvent *event;
  guint64 id;

  if (first == NULL || self->all->len == 1 || self->by_id.count == 0)
    return first;
  id = read_id (&first->layout, raw, self->swapped);
  event = tacho_perf_events_find_id (self, id);
  /* The records that perf makes up for what ran before it have no id. */
  return event == NULL && (id == 0 || raw->type != PERF_RECORD_SAMPLE) ? first : event;
}

void
tacho_perf_event_set_name (TachoPerfEvent *event, const char *name)
{
  if (event == NULL || event->given_name != NULL || *name == '\0')
    return;
  event->given_name = g_strndup (name, MIN (strlen (name), MAX_NAME_LENGTH));
  event->layout.kind = event->given_name;
}
