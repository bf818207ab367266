/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/range-index.h"

#include <stdlib.h>

void
tacho_range_index_add (TachoRangeIndex *self, guint64 start, guint64 size, guint32 value)
{
  if (size > G_MAXUINT32 || start + size < start)
    return;
  if (self->count == self->capacity)
    {
      self->capacity = MAX (16, self->capacity * 2);
      self->ranges = g_renew (TachoRange, self->ranges, self->capacity);
    }
  self->ranges[self->count++] = (TachoRange){ start, (guint32) size, value, 0 };
}

static int
compare_ranges (const void *a, const void *b)
{
  const TachoRange *left = a, *right = b;

  if (left->start != right->start)
    return left->start < right->start ? -1 : 1;
  return (left->value > right->value) - (left->value < right->value);
}

void
tacho_range_index_sort (TachoRangeIndex *self)
{
  guint64 reach = 0;

  if (self->count == 0)
    return;
  self->capacity = self->count;
  self->ranges = g_renew (TachoRange, self->ranges, self->capacity);
  qsort (self->ranges, self->count, sizeof (TachoRange), compare_ranges);
  for (gsize i = 0; i < self->count; i++)
    {
      reach = MAX (reach, self->ranges[i].start + self->ranges[i].size);
      self->ranges[i].reach = reach;
    }
}

gsize
tacho_range_index_count_to (const TachoRangeIndex *self, guint64 addr)
{
  gsize low = 0, high = self->count;

  while (low < high)
    {
      gsize middle = low + (high - low) / 2;

      if (self->ranges[middle].start <= addr)
        low = middle + 1;
      else
        high = middle;
    }
  return low;
}

const TachoRange *
tacho_range_index_find (const TachoRangeIndex *self, guint64 addr, const TachoRange *previous)
{
  gsize i = previous != NULL ? (gsize) (previous - self->ranges)
                             : tacho_range_index_count_to (self, addr);

  while (i-- > 0 && self->ranges[i].reach > addr)
    if (addr - self->ranges[i].start < self->ranges[i].size)
      return &self->ranges[i];
  return NULL;
}

void
tacho_range_index_clear (TachoRangeIndex *self)
{
  g_free (self->ranges);
  *self = (TachoRangeIndex){ 0 };
}
