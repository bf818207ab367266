/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A profile has runtime addresses, and its mappings make file offsets of them. Only the file itself
 * turns those into ELF addresses. Without it a location gets no address, or a later `tacho
 * symbolize` would name the wrong place. */
#include "import/pprof-locations.h"

#include "collector/workers/name-asker.h"
#include "import/program-places.h"

typedef struct
{
  TachoPprofTables *tables;
  const TachoImportOptions *options;
  TachoNameAsker *asker;

  /* Of one mapping, by the same index. */
  GPtrArray *locations;
  GArray *offsets;
  GArray *elf_addrs; /* 0 where it is not known */
  guint n_located;

  GArray *unnamed; /* of TachoId: what the worker is asked for */
} Job;

/* No real mapping starts at 0. tacho's own export, like others, says so of ELF addresses. */
static gboolean
has_elf_addrs (const TachoPprofMapping *mapping)
{
  return mapping->start == 0 && mapping->file_offset == 0;
}

static void
list_locations (Job *job, const TachoPprofMapping *mapping)
{
  g_ptr_array_set_size (job->locations, 0);
  g_array_set_size (job->offsets, 0);
  g_array_set_size (job->elf_addrs, 0);
  for (guint32 link = mapping->last_location; link != 0;)
    {
      TachoPprofLocation *location =
          &g_array_index (job->tables->locations, TachoPprofLocation, link - 1);
      gboolean is_inside = location->addr >= mapping->start && location->addr < mapping->limit;
      guint64 offset =
          is_inside ? location->addr - mapping->start + mapping->file_offset : G_MAXUINT64;
      guint64 elf_addr = is_inside && has_elf_addrs (mapping) ? location->addr : 0;

      g_ptr_array_add (job->locations, location);
      g_array_append_val (job->offsets, offset);
      g_array_append_val (job->elf_addrs, elf_addr);
      link = location->previous;
    }
}

static void
take_address (gpointer data, guint index, const TachoName *answer)
{
  Job *job = data;

  if (answer->unknown == TACHO_UNKNOWN_UNMAPPED)
    return;
  g_array_index (job->elf_addrs, guint64, index) = answer->start_elf_addr;
  job->n_located++;
}

static gboolean
lacks_names (const Job *job)
{
  for (guint i = 0; i < job->locations->len; i++)
    if (((const TachoPprofLocation *) job->locations->pdata[i])->symbol == 0)
      return TRUE;
  return FALSE;
}

/* Leaves the file open in the asker. */
static gboolean
find_file (Job *job, const TachoPprofMapping *mapping)
{
  g_autoptr (TachoProgramPlaces) places = NULL;

  if (*mapping->build_id == '\0' || (has_elf_addrs (mapping) && !lacks_names (job)))
    return FALSE;
  places = tacho_program_places_new (mapping->path, mapping->build_id, job->options);
  for (char **path = places->paths; *path != NULL; path++)
    if (g_strcmp0 (tacho_name_asker_open (job->asker, *path), mapping->build_id) == 0)
      {
        job->n_located = 0;
        if (!has_elf_addrs (mapping))
          tacho_name_asker_locate (job->asker, (const guint64 *) job->offsets->data,
                                   job->offsets->len, take_address, job);
        if (has_elf_addrs (mapping) || job->n_located > 0)
          return TRUE;
      }
  return FALSE;
}

static void
take_name (gpointer data, guint index, const TachoName *name)
{
  Job *job = data;

  tacho_name_apply (name, job->tables->dict, g_array_index (job->unnamed, TachoId, index));
}

static TachoCode
classify (const char *path)
{
  if (g_str_has_prefix (path, "[kernel") || g_str_has_suffix (path, ".ko"))
    return TACHO_CODE_KERNEL;
  return g_str_equal (path, "[jit]") ? TACHO_CODE_JIT : TACHO_CODE_NATIVE;
}

static void
add_mapping (Job *job, const TachoPprofMapping *mapping)
{
  TachoDict *dict = job->tables->dict;
  g_autoptr (GArray) questions = g_array_new (FALSE, FALSE, sizeof (guint64));
  TachoFile file = { .path = tacho_dict_add_string (dict, mapping->path) };
  TachoLocation place = { .code = classify (mapping->path) };
  TachoUnknown reason = file.path != 0 ? TACHO_UNKNOWN_NO_SYMBOL : TACHO_UNKNOWN_UNMAPPED;
  gboolean is_found;

  if (mapping->build_id[strspn (mapping->build_id, "0123456789abcdef")] == '\0')
    file.build_id = tacho_dict_add_string (dict, mapping->build_id);
  if (file.build_id != 0)
    reason = TACHO_UNKNOWN_FILE_MISSING;
  place.file = tacho_dict_add_file (dict, &file);
  list_locations (job, mapping);
  is_found = place.code == TACHO_CODE_NATIVE && find_file (job, mapping);
  g_array_set_size (job->unnamed, 0);
  for (guint i = 0; i < job->locations->len; i++)
    {
      TachoPprofLocation *location = job->locations->pdata[i];

      place.elf_addr =
          place.code == TACHO_CODE_NATIVE ? g_array_index (job->elf_addrs, guint64, i) : 0;
      place.variant = place.symbol = location->symbol;
      place.unknown = location->symbol != 0 ? TACHO_UNKNOWN_NONE : reason;
      location->location = tacho_dict_add_location (dict, &place);
      if (location->symbol == 0 && is_found && place.elf_addr != 0)
        {
          g_array_append_val (job->unnamed, location->location);
          g_array_append_val (questions, place.elf_addr);
        }
    }
  if (questions->len > 0)
    tacho_name_asker_ask (job->asker, (const guint64 *) questions->data, questions->len, take_name,
                          job);
}

gboolean
tacho_pprof_add_locations (TachoPprofTables *tables, const TachoImportOptions *options,
                           GError **error)
{
  g_auto (GStrv) debug_dirs = tacho_program_places_dup_debug_dirs (options);
  g_autoptr (TachoNameAsker) asker = tacho_name_asker_new (
      (const char **) debug_dirs, options->no_inline ? 0 : TACHO_NAME_INLINES);
  g_autoptr (GPtrArray) locations = g_ptr_array_new ();
  g_autoptr (GArray) offsets = g_array_new (FALSE, FALSE, sizeof (guint64));
  g_autoptr (GArray) elf_addrs = g_array_new (FALSE, FALSE, sizeof (guint64));
  g_autoptr (GArray) unnamed = g_array_new (FALSE, FALSE, sizeof (TachoId));
  Job job = { tables, options, asker, locations, offsets, elf_addrs, .unnamed = unnamed };

  for (guint i = 0; i < tables->mappings->len; i++)
    if (g_array_index (tables->mappings, TachoPprofMapping, i).last_location != 0)
      add_mapping (&job, &g_array_index (tables->mappings, TachoPprofMapping, i));
  return tacho_name_asker_check (asker, error);
}
