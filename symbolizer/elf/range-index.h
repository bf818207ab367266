/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the address ranges, which may overlap, that hold an address. */
#pragma once

#include <glib.h>

typedef struct
{
  guint64 start;
  guint32 size;
  guint32 value;
  guint64 reach; /* the highest end of this range and all before it */
} TachoRange;

/* A zeroed struct is empty. Add every range, sort once, then look up. */
typedef struct
{
  TachoRange *ranges;
  gsize count;
  gsize capacity;
} TachoRangeIndex;

/* A range of 4 GiB or more is no code, and is ignored. An empty one is kept but holds nothing. */
void tacho_range_index_add (TachoRangeIndex *self, guint64 start, guint64 size, guint32 value);

/* By start, then by value. */
void tacho_range_index_sort (TachoRangeIndex *self);

/* The number of ranges that start at or before @addr. */
gsize tacho_range_index_count_to (const TachoRangeIndex *self, guint64 addr);

/* The last range that holds @addr and stands before @previous, which is NULL at first; or NULL. */
const TachoRange *tacho_range_index_find (const TachoRangeIndex *self, guint64 addr,
                                          const TachoRange *previous);

void tacho_range_index_clear (TachoRangeIndex *self);
