/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/formats/html-sort.h"

#include "base/map.h"

#include <string.h>

#define FEW_KEYS 32

typedef struct
{
  guint64 key;
  guint32 row;
} Key;

static void
sort_few (Key *keys, guint count)
{
  for (guint i = 1; i < count; i++)
    {
      Key key = keys[i];
      guint place = i;

      for (; place > 0 && keys[place - 1].key > key.key; place--)
        keys[place] = keys[place - 1];
      keys[place] = key;
    }
}

/* A radix sort that passes over the bytes in which all keys agree. It returns whichever of @keys
 * and @spare has the result. */
static Key *
sort_keys (Key *keys, Key *spare, guint count)
{
  guint64 differing = 0;

  if (count <= FEW_KEYS)
    {
      sort_few (keys, count);
      return keys;
    }
  for (guint i = 0; i < count; i++)
    differing |= keys[i].key ^ keys[0].key;
  for (guint shift = 0; shift < 64; shift += 8)
    {
      guint32 starts[257] = { 0 };
      Key *sorted = spare;

      if ((guint8) (differing >> shift) == 0)
        continue;
      for (guint i = 0; i < count; i++)
        starts[(guint8) (keys[i].key >> shift) + 1]++;
      for (guint digit = 0; digit < 256; digit++)
        starts[digit + 1] += starts[digit];
      for (guint i = 0; i < count; i++)
        sorted[starts[(guint8) (keys[i].key >> shift)]++] = keys[i];
      spare = keys;
      keys = sorted;
    }
  return keys;
}

void
tacho_html_sort_rows (GArray *rows)
{
  TachoFlameRow *all = (void *) rows->data;
  g_autofree TachoFlameRow *copy = NULL;
  g_autofree Key *keys = NULL;
  guint kept = 0, capacity = 0;

  for (guint first = 0, count; first < rows->len; first += count)
    {
      const Key *sorted;

      for (count = 1; first + count < rows->len && all[first + count].bin == all[first].bin;)
        count++;
      if (count > capacity)
        {
          capacity = count;
          copy = g_renew (TachoFlameRow, copy, capacity);
          keys = g_renew (Key, keys, 2 * (gsize) capacity);
        }
      memcpy (copy, &all[first], count * sizeof *copy);
      for (guint i = 0; i < count; i++)
        keys[i] = (Key){ tacho_map_key (copy[i].task, copy[i].node), i };
      sorted = sort_keys (keys, keys + count, count);
      for (guint i = 0; i < count; i++)
        if (i > 0 && sorted[i].key == sorted[i - 1].key)
          tacho_amount_add (&all[kept - 1].amount, copy[sorted[i].row].amount);
        else
          all[kept++] = copy[sorted[i].row];
    }
  g_array_set_size (rows, kept);
}
