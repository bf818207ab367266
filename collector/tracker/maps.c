/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/tracker/maps.h"

static void
area_clear (gpointer data)
{
  g_clear_pointer (&((TachoTrackedMapping *) data)->pin, tacho_pin_unref);
}

GArray *
tacho_maps_new (void)
{
  GArray *maps = g_array_new (FALSE, FALSE, sizeof (TachoTrackedMapping));

  g_array_set_clear_func (maps, area_clear);
  return maps;
}

static TachoTrackedMapping *
area_at (const GArray *maps, guint i)
{
  return &g_array_index (maps, TachoTrackedMapping, i);
}

static guint64
end_of (const TachoTrackedMapping *area)
{
  return area->runtime_addr + area->size;
}

static void
insert_at (GArray *maps, guint i, TachoTrackedMapping area)
{
  if (area.pin != NULL)
    tacho_pin_ref (area.pin);
  g_array_insert_val (maps, i, area);
}

GArray *
tacho_maps_copy (const GArray *maps, TachoKept kept)
{
  GArray *copy = tacho_maps_new ();

  for (guint i = kept.lowest; i < maps->len - kept.highest; i++)
    {
      const TachoTrackedMapping *mapping = &g_array_index (maps, TachoTrackedMapping, i);

      if (mapping->pin != NULL)
        tacho_pin_ref (mapping->pin);
      g_array_append_vals (copy, mapping, 1);
    }
  return copy;
}

/* The first area that ends after @runtime_addr. */
static guint
search (const GArray *maps, guint64 runtime_addr)
{
  guint low = 0;

  for (guint high = maps->len; low < high;)
    {
      guint middle = low + (high - low) / 2;

      if (end_of (area_at (maps, middle)) <= runtime_addr)
        low = middle + 1;
      else
        high = middle;
    }
  return low;
}

const TachoTrackedMapping *
tacho_maps_find (const GArray *maps, guint64 runtime_addr)
{
  guint i = search (maps, runtime_addr);

  return i < maps->len && area_at (maps, i)->runtime_addr <= runtime_addr ? area_at (maps, i)
                                                                          : NULL;
}

TachoKept
tacho_maps_count_outside (const GArray *maps, guint64 first_runtime_addr, guint64 end_runtime_addr)
{
  guint above = search (maps, end_runtime_addr);

  return (TachoKept){ first_runtime_addr > 0 ? search (maps, first_runtime_addr - 1) : 0,
                      maps->len - MIN (above + 1, maps->len) };
}

static void
cut_front (TachoTrackedMapping *area, guint64 new_runtime_addr)
{
  guint64 cut = new_runtime_addr - area->runtime_addr;

  area->runtime_addr += cut;
  area->file_offset += cut;
  area->size -= cut;
}

static gboolean
repeats (const TachoTrackedMapping *old, const TachoTrackedMapping *area)
{
  return old != NULL && end_of (old) >= end_of (area) && old->pin == area->pin &&
         old->may_be_copy == area->may_be_copy &&
         (old->pin == NULL ||
          old->file_offset - old->runtime_addr == area->file_offset - area->runtime_addr);
}

gboolean
tacho_maps_insert (GArray *maps, const TachoTrackedMapping *area)
{
  guint64 end = end_of (area);
  guint first;
  guint last;

  /* A JIT's every mprotect reports the same memory again. */
  if (end <= area->runtime_addr || repeats (tacho_maps_find (maps, area->runtime_addr), area))
    return FALSE;

  first = search (maps, area->runtime_addr);
  if (first < maps->len && area_at (maps, first)->runtime_addr < area->runtime_addr)
    {
      TachoTrackedMapping rest = *area_at (maps, first);

      area_at (maps, first++)->size = area->runtime_addr - rest.runtime_addr;
      if (end_of (&rest) > end && maps->len < TACHO_MAX_MAPPINGS)
        insert_at (maps, first, rest);
    }
  for (last = first; last < maps->len && end_of (area_at (maps, last)) <= end;)
    last++;
  if (last < maps->len && area_at (maps, last)->runtime_addr < end)
    cut_front (area_at (maps, last), end);
  if (last > first)
    g_array_remove_range (maps, first, last - first);
  if (maps->len < TACHO_MAX_MAPPINGS)
    insert_at (maps, first, *area);
  return TRUE;
}
