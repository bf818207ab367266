/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/unwind/space.h"

#include "base/clock.h"
#include "symbolizer/unwind/runtime.h"

#include <stdlib.h>

/* No smaller file is read unless a frame lies in it. */
#define MIN_INTERPRETER_SIZE (512 * 1024)

/* A runtime may still be starting. After so many tries it is more likely one that is not known. */
#define QUICK_OPENINGS 64
#define SLOW_OPENING_INTERVAL_NS (10 * TACHO_NS_PER_SECOND)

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
  if (self->generator != NULL)
    self->generator_ops->close_process (self->generator);
  g_clear_pointer (&self->jit, tacho_jit_free);
  g_clear_pointer (&self->copies, tacho_copied_text_free);
  g_clear_pointer (&self->memory, tacho_memory_free);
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
  self->runtimes_generation = 0;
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

static void
add_runtimes (TachoSpace *self, const TachoLoadedMapping *region)
{
  const TachoMapping *mapping = &region->mapping;
  TachoModule *module = region->module;
  guint64 middle = mapping->size / 2, elf_addr;

  for (guint i = 0; module != NULL && i < module->n_runtimes; i++)
    if ((module->runtimes[i].ops->add_frames != NULL ||
         module->runtimes[i].ops->open_process != NULL) &&
        self->n_runtimes < TACHO_MAX_SPACE_RUNTIMES &&
        tacho_elf_file_offset_to_addr (module->file, mapping->file_offset + middle, &elf_addr))
      {
        guint slot = 0;

        while (slot < self->n_runtimes &&
               self->runtimes[slot].runtime != module->runtimes[i].runtime)
          slot++;
        self->runtimes[slot] =
            (TachoSpaceRuntime){ module->runtimes[i].ops, module->runtimes[i].runtime,
                                 mapping->runtime_addr + middle - elf_addr };
        self->n_runtimes += slot == self->n_runtimes;
      }
}

static void
list_runtimes (TachoSpace *self)
{
  self->runtimes_generation = tacho_modules_get_generation (self->modules);
  self->n_runtimes = 0;
  for (const TachoLoadedMapping *region = self->regions; region < self->regions + self->n_regions;
       region++)
    if (region->mapping.file != 0 && region->mapping.size >= MIN_INTERPRETER_SIZE)
      add_runtimes (self, tacho_space_find (self, region->mapping.runtime_addr));
}

static void
open_generator (TachoSpace *self, const TachoSpaceRuntime *loaded)
{
  self->next_opening_ns =
      tacho_monotonic_ns () + (++self->n_openings > QUICK_OPENINGS ? SLOW_OPENING_INTERVAL_NS : 0);
  self->generator_ops = loaded->ops;
  self->generator = loaded->ops->open_process (loaded, self->memory);
}

void
tacho_space_find_runtimes (TachoSpace *self, gint64 time_ns)
{
  if (self->runtimes_generation != tacho_modules_get_generation (self->modules))
    list_runtimes (self);
  for (guint i = 0; i < self->n_runtimes && self->generator == NULL && self->memory != NULL; i++)
    if (self->runtimes[i].ops->open_process != NULL && time_ns >= self->next_opening_ns)
      open_generator (self, &self->runtimes[i]);
}

gboolean
tacho_space_find_original (TachoSpace *self, const TachoLoadedMapping *region, guint64 runtime_addr,
                           guint64 *file_offset)
{
  if (self->memory == NULL || region->module == NULL)
    return FALSE;
  if (self->copies == NULL)
    self->copies = tacho_copied_text_new (self->modules, self->memory);
  return tacho_copied_text_find (self->copies, &region->mapping, region->module, runtime_addr,
                                 file_offset);
}
