/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/elf/range-index.h"

#include <stdlib.h>

#define DIGIT_BITS 9
#define N_DIGITS (1 << DIGIT_BITS)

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

/* A radix sort: qsort on a large program's symbols was most of the time to its first name. */
static void
sort_by_start (TachoRangeIndex *self)
{
  g_autofree TachoRange *spare = g_new (TachoRange, self->count);
  guint64 differing = 0;

  for (gsize i = 0; i < self->count; i++)
    differing |= self->ranges[i].start ^ self->ranges[0].start;
  for (guint shift = 0; shift < 64 && differing >> shift != 0; shift += DIGIT_BITS)
    {
      gsize places[N_DIGITS + 1] = { 0 };
      TachoRange *unsorted = self->ranges;

      for (gsize i = 0; i < self->count; i++)
        places[(unsorted[i].start >> shift) % N_DIGITS + 1]++;
      for (guint digit = 0; digit < N_DIGITS; digit++)
        places[digit + 1] += places[digit];
      for (gsize i = 0; i < self->count; i++)
        spare[places[(unsorted[i].start >> shift) % N_DIGITS]++] = unsorted[i];
      self->ranges = spare;
      spare = unsorted;
    }
}

static void
sort (TachoRangeIndex *self)
{
  if (self->count < N_DIGITS)
    {
      qsort (self->ranges, self->count, sizeof (TachoRange), compare_ranges);
      return;
    }
  sort_by_start (self);
  for (gsize first = 0, end = 1; first < self->count; first = end++)
    {
      while (end < self->count && self->ranges[end].start == self->ranges[first].start)
        end++;
      if (end - first > 1)
        qsort (self->ranges + first, end - first, sizeof (TachoRange), compare_ranges);
    }
}

void
tacho_range_index_sort (TachoRangeIndex *self)
{
  guint64 reach = 0;

  if (self->count == 0)
    return;
  self->capacity = self->count;
  self->ranges = g_renew (TachoRange, self->ranges, self->capacity);
  sort (self);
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
