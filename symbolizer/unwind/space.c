/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/unwind/space.h"

#include <stdlib.h>

TachoSpace *
tacho_space_new (TachoModules *modules)
{
  TachoSpace *self = g_new0 (TachoSpace, 1);

  self->modules = modules;
  return self;
}

void
tacho_space_free (TachoSpace *self)
{
  g_clear_pointer (&self->jit, tacho_jit_free);
  g_free (self->regions);
  g_free (self);
}

void
tacho_space_set_mappings (TachoSpace *self, const TachoMapping *mappings, guint n_mappings,
                          TachoKept kept)
{
  guint n_lowest = MIN (kept.lowest, self->n_regions);
  guint n_highest = MIN (kept.highest, self->n_regions - n_lowest);
  guint n_regions = n_lowest + n_mappings + n_highest;

  if (n_regions > self->n_regions)
    self->regions = g_renew (TachoLoadedMapping, self->regions, n_regions);
  if (n_highest > 0)
    memmove (self->regions + n_regions - n_highest, self->regions + self->n_regions - n_highest,
             n_highest * sizeof *self->regions);
  self->n_regions = n_regions;
  for (guint i = 0; i < n_mappings; i++)
    self->regions[n_lowest + i] = (TachoLoadedMapping){ .mapping = mappings[i] };
}

static int
compare_with_region (const void *key, const void *element)
{
  const TachoMapping *mapping = &((const TachoLoadedMapping *) element)->mapping;
  guint64 runtime_addr = *(const guint64 *) key;

  if (runtime_addr < mapping->runtime_addr)
    return -1;
  return runtime_addr - mapping->runtime_addr >= mapping->size;
}

const TachoLoadedMapping *
tacho_space_find (TachoSpace *self, guint64 runtime_addr)
{
  guint64 generation = tacho_modules_get_generation (self->modules);
  TachoLoadedMapping *region = NULL;

  if (self->n_regions > 0)
    region = bsearch (&runtime_addr, self->regions, self->n_regions, sizeof *region,
                      compare_with_region);
  if (region != NULL && region->generation != generation)
    {
      region->module = tacho_modules_use (self->modules, region->mapping.file);
      region->generation = generation;
    }
  return region;
}
