/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/maps.h"

static void
region_clear (gpointer data)
{
  g_clear_pointer (&((TachoRegion *) data)->pin, tacho_pin_unref);
}

GArray *
tacho_maps_new (void)
{
  GArray *maps = g_array_new (FALSE, FALSE, sizeof (TachoRegion));

  g_array_set_clear_func (maps, region_clear);
  return maps;
}

static TachoRegion *
region_at (const GArray *maps, guint i)
{
  return &g_array_index (maps, TachoRegion, i);
}

static guint64
end_of (const TachoRegion *region)
{
  return region->runtime_addr + region->size;
}

static void
insert_at (GArray *maps, guint i, TachoRegion region)
{
  if (region.pin != NULL)
    tacho_pin_ref (region.pin);
  g_array_insert_val (maps, i, region);
}

GArray *
tacho_maps_copy (const GArray *maps)
{
  GArray *copy = tacho_maps_new ();

  for (guint i = 0; i < maps->len; i++)
    insert_at (copy, i, *region_at (maps, i));
  return copy;
}

/* The first region that ends after @runtime_addr. */
static guint
search (const GArray *maps, guint64 runtime_addr)
{
  guint low = 0;

  for (guint high = maps->len; low < high;)
    {
      guint middle = low + (high - low) / 2;

      if (end_of (region_at (maps, middle)) <= runtime_addr)
        low = middle + 1;
      else
        high = middle;
    }
  return low;
}

const TachoRegion *
tacho_maps_find (const GArray *maps, guint64 runtime_addr)
{
  guint i = search (maps, runtime_addr);

  return i < maps->len && region_at (maps, i)->runtime_addr <= runtime_addr ? region_at (maps, i)
                                                                            : NULL;
}

static void
cut_front (TachoRegion *region, guint64 new_runtime_addr)
{
  guint64 cut = new_runtime_addr - region->runtime_addr;

  region->runtime_addr += cut;
  region->file_offset += cut;
  region->size -= cut;
}

static gboolean
repeats (const TachoRegion *old, const TachoRegion *region)
{
  return old != NULL && end_of (old) >= end_of (region) && old->pin == region->pin &&
         (old->pin == NULL ||
          old->file_offset - old->runtime_addr == region->file_offset - region->runtime_addr);
}

gboolean
tacho_maps_insert (GArray *maps, const TachoRegion *region)
{
  guint64 end = end_of (region);
  guint first;
  guint last;

  /* A JIT's every mprotect reports the same memory again. */
  if (end <= region->runtime_addr || repeats (tacho_maps_find (maps, region->runtime_addr), region))
    return FALSE;

  first = search (maps, region->runtime_addr);
  if (first < maps->len && region_at (maps, first)->runtime_addr < region->runtime_addr)
    {
      TachoRegion rest = *region_at (maps, first);

      region_at (maps, first++)->size = region->runtime_addr - rest.runtime_addr;
      if (end_of (&rest) > end && maps->len < TACHO_MAX_MAPPINGS)
        insert_at (maps, first, rest);
    }
  for (last = first; last < maps->len && end_of (region_at (maps, last)) <= end;)
    last++;
  if (last < maps->len && region_at (maps, last)->runtime_addr < end)
    cut_front (region_at (maps, last), end);
  if (last > first)
    g_array_remove_range (maps, first, last - first);
  if (maps->len < TACHO_MAX_MAPPINGS)
    insert_at (maps, first, *region);
  return TRUE;
}
