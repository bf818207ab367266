/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/outbox.h"

#include "base/map.h"

#define FIRST_CAPACITY 256
#define MAX_CAPACITY 262144

struct TachoOutbox
{
  TachoOutboxFunc deliver;
  gpointer data;
  TachoOutgoing *entries; /* a ring, indexed by cookie */
  guint capacity;
  guint64 first;
  guint64 end;
};

TachoOutbox *
tacho_outbox_new (TachoOutboxFunc deliver, gpointer data)
{
  TachoOutbox *self = g_new0 (TachoOutbox, 1);

  self->deliver = deliver;
  self->data = data;
  self->capacity = FIRST_CAPACITY;
  self->entries = g_new (TachoOutgoing, self->capacity);
  return self;
}

void
tacho_outbox_free (TachoOutbox *self)
{
  g_free (self->entries);
  g_free (self);
}

static TachoOutgoing *
entry_of (TachoOutbox *self, guint64 cookie)
{
  return &self->entries[cookie & (self->capacity - 1)];
}

static void
deliver (TachoOutbox *self, TachoOutgoing *entry)
{
  if (!entry->is_delivered)
    self->deliver (entry, self->data);
  entry->is_delivered = TRUE;
}

static void
grow (TachoOutbox *self)
{
  TachoOutgoing *entries = g_new (TachoOutgoing, 2 * self->capacity);

  for (guint64 cookie = self->first; cookie < self->end; cookie++)
    entries[cookie & (2 * self->capacity - 1)] = *entry_of (self, cookie);
  g_free (self->entries);
  self->entries = entries;
  self->capacity *= 2;
}

guint64
tacho_outbox_add (TachoOutbox *self, const TachoOutgoing *outgoing)
{
  if (self->end - self->first == self->capacity)
    tacho_outbox_deliver (self, FALSE);
  if (self->end - self->first == MAX_CAPACITY)
    deliver (self, entry_of (self, self->first++));
  else if (self->end - self->first == self->capacity)
    grow (self);
  *entry_of (self, self->end) = *outgoing;
  return self->end++;
}

TachoOutgoing *
tacho_outbox_find (TachoOutbox *self, guint64 cookie)
{
  return cookie >= self->first && cookie < self->end ? entry_of (self, cookie) : NULL;
}

gboolean
tacho_outbox_deliver (TachoOutbox *self, gboolean all)
{
  while (self->first < self->end && (all || entry_of (self, self->first)->is_ready))
    deliver (self, entry_of (self, self->first++));
  return self->first == self->end;
}

void
tacho_outbox_pass_overdue (TachoOutbox *self, gint64 overdue_ns)
{
  TachoMap held_up = { 0 }; /* the users whose events keep their order behind an overdue sample */

  for (guint64 cookie = self->first; cookie < self->end; cookie++)
    {
      TachoOutgoing *entry = entry_of (self, cookie);

      if (tacho_map_get (&held_up, entry->uid) != 0)
        continue;
      if (entry->is_ready)
        deliver (self, entry);
      else if (entry->event.time_ns < overdue_ns)
        tacho_map_set (&held_up, entry->uid, TRUE);
      else
        break;
    }
  tacho_map_clear (&held_up);
}
