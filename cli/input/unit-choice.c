/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/input/unit-choice.h"

#include "base/error.h"
#include "base/map.h"
#include "capture/unit.h"
#include "cli/cli.h"
#include "collector/system/unit-names.h"

#define MAX_LISTED 8

/* Takes @meaning, which may be NULL. */
static void
settle (char **name, char *meaning)
{
  if (meaning == NULL)
    return;
  g_free (*name);
  *name = meaning;
}

/* With --container, a name means the unit in that container. The daemon is told only the units. */
void
tacho_choose_local_units (TachoFilterSpec *spec)
{
  for (GStrv name = spec->units; name != NULL && *name != NULL; name++)
    settle (name, spec->containers != NULL ? tacho_unit_of_any_owner (*name)
                                           : tacho_unit_names_resolve (*name, NULL));
}

static gboolean
is_from_this_machine (TachoMerge *merge)
{
  const GPtrArray *readers = tacho_merge_get_readers (merge);

  for (guint i = 0; i < readers->len; i++)
    if (g_strcmp0 (tacho_reader_get_meta (readers->pdata[i], "host"), g_get_host_name ()) != 0)
      return FALSE;
  return TRUE;
}

/* Adds to @found a pattern for each owner of the first kind that has a unit called @name. */
static TachoOwnerKind
find_owners (TachoMerge *merge, const char *name, GPtrArray *found)
{
  const TachoDict *dict = tacho_merge_get_dict (merge);
  g_autofree char *anywhere = tacho_unit_of_any_owner (name);
  TachoOwnerKind best = TACHO_OWNER_CONTAINER;
  g_auto (TachoMap) seen = { 0 };
  const TachoEvent *event;

  while (best != TACHO_OWNER_SYSTEM && (event = tacho_merge_next (merge)) != NULL)
    {
      TachoId cgroup = tacho_dict_task (dict, event->task)->cgroup;
      g_autofree char *unit = NULL;
      g_autofree char *pattern = NULL;
      const char *slash;

      if (cgroup == 0 || tacho_map_get (&seen, cgroup))
        continue;
      tacho_map_set (&seen, cgroup, TRUE);
      unit = tacho_cgroup_match_unit (tacho_dict_string (dict, cgroup), anywhere);
      if (unit == NULL || tacho_unit_get_owner_kind (unit) > best)
        continue;
      if (tacho_unit_get_owner_kind (unit) < best)
        g_ptr_array_set_size (found, 0);
      best = tacho_unit_get_owner_kind (unit);
      slash = strrchr (unit, '/');
      pattern = g_strdup_printf ("%.*s/%s", slash != NULL ? (int) (slash - unit) : 0, unit, name);
      if (found->len < MAX_LISTED &&
          !g_ptr_array_find_with_equal_func (found, pattern, g_str_equal, NULL))
        g_ptr_array_add (found, g_steal_pointer (&pattern));
    }
  return best;
}

static gboolean
choose_by_tasks (char **name, TachoMerge *merge, GError **error)
{
  g_autoptr (GPtrArray) found = g_ptr_array_new_null_terminated (1, g_free, TRUE);
  TachoOwnerKind kind = find_owners (merge, *name, found);
  g_autofree char *list = g_strjoinv (", ", (char **) found->pdata);

  if (kind == TACHO_OWNER_SYSTEM)
    settle (name, g_steal_pointer (&list));
  else if (kind == TACHO_OWNER_USER && found->len > 1)
    return tacho_fail (error, TACHO_ERROR_USAGE,
                       "several users have a unit %s; give --unit one of %s, or '*/%s' for all",
                       *name, list, *name);
  else if (kind == TACHO_OWNER_USER)
    tacho_cli_say ("the system has no unit %s here, so this is %s", *name, list);
  else if (found->len > 0)
    tacho_cli_say ("only containers have a unit %s here; give --unit one of %s", *name, list);
  return TRUE;
}

gboolean
tacho_choose_units (TachoFilterSpec *spec, TachoMerge *merge, GError **error)
{
  if (spec->containers != NULL)
    return TRUE;
  if (is_from_this_machine (merge))
    tacho_choose_local_units (spec);
  for (GStrv name = spec->units; name != NULL && *name != NULL; name++)
    if (tacho_unit_is_plain (*name))
      {
        if (!choose_by_tasks (name, merge, error))
          return FALSE;
        tacho_merge_seek (merge, spec->range);
      }
  return TRUE;
}
