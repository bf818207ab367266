/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A hash map from 64-bit keys to 32-bit values, for per-sample paths where GHashTable's
 * callbacks and boxed keys cost too much. A zeroed struct is an empty map.
 * The value 0 means absent. */
#pragma once

#include <glib.h>

typedef struct __attribute__ ((packed, aligned (4)))
{
  guint64 key;
  guint32 value;
} TachoMapEntry;

typedef struct
{
  TachoMapEntry *entries;
  guint32 mask;
  guint32 count;
} TachoMap;

/* Spreads every bit of @value over the result. */
static inline guint64
tacho_hash (guint64 value)
{
  value = (value ^ (value >> 32)) * 0x9e3779b97f4a7c15ULL;
  value = (value ^ (value >> 29)) * 0xbf58476d1ce4e5b9ULL;
  return value ^ (value >> 32);
}

static inline guint64
tacho_map_key (guint32 high, guint32 low)
{
  return (guint64) high << 32 | low;
}

static inline guint32
tacho_map_get (const TachoMap *self, guint64 key)
{
  if (self->entries == NULL)
    return 0;
  for (guint32 i = (guint32) tacho_hash (key) & self->mask;; i = (i + 1) & self->mask)
    if (self->entries[i].value == 0 || self->entries[i].key == key)
      return self->entries[i].value;
}

/* For a lookup that will come a little later. */
static inline void
tacho_map_prefetch (const TachoMap *self, guint64 key)
{
  if (self->entries != NULL)
    __builtin_prefetch (&self->entries[(guint32) tacho_hash (key) & self->mask]);
}

/* In bytes. */
static inline gsize
tacho_map_size (const TachoMap *self)
{
  return ((gsize) self->mask + 1) * sizeof (TachoMapEntry);
}

/* @value must not be 0. */
void tacho_map_set (TachoMap *self, guint64 key, guint32 value);

/* Numbers distinct keys from 1 on, in a map that is used for nothing else. */
static inline guint32
tacho_map_number (TachoMap *self, guint64 key)
{
  guint32 number = tacho_map_get (self, key);

  if (number == 0)
    tacho_map_set (self, key, number = self->count + 1);
  return number;
}

/* Frees the storage and leaves an empty map. */
void tacho_map_clear (TachoMap *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (TachoMap, tacho_map_clear)
