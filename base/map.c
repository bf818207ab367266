/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/map.h"

#define FIRST_CAPACITY 64

static TachoMapEntry *
find_entry (TachoMap *self, guint64 key)
{
  guint32 i = (guint32) tacho_hash (key) & self->mask;

  while (self->entries[i].value != 0 && self->entries[i].key != key)
    i = (i + 1) & self->mask;
  return &self->entries[i];
}

static void
grow (TachoMap *self)
{
  g_autofree TachoMapEntry *old = self->entries;
  gsize old_capacity = old != NULL ? (gsize) self->mask + 1 : 0;
  gsize capacity = MAX (old_capacity * 2, FIRST_CAPACITY);

  self->entries = g_new0 (TachoMapEntry, capacity);
  self->mask = (guint32) (capacity - 1);
  for (gsize i = 0; i < old_capacity; i++)
    if (old[i].value != 0)
      *find_entry (self, old[i].key) = old[i];
}

void
tacho_map_set (TachoMap *self, guint64 key, guint32 value)
{
  TachoMapEntry *entry;

  if (self->entries == NULL || self->count > self->mask - self->mask / 4)
    grow (self);
  entry = find_entry (self, key);
  self->count += entry->value == 0;
  *entry = (TachoMapEntry){ key, value };
}

void
tacho_map_clear (TachoMap *self)
{
  g_free (self->entries);
  *self = (TachoMap){ 0 };
}
