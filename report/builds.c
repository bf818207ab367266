/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/builds.h"

#include "base/map.h"
#include "report/file-labels.h"
#include "report/profile.h"

#include <string.h>

#define MAX_SWITCHES 100000

/* A stack that was seen this part of a pause ago tells nothing new. */
#define LOOKS_IN_PAUSE 16

typedef struct
{
  gint64 time_ns;
  guint group;
  TachoId file;
  TachoId old_file;
  gboolean is_first; /* the group had never run it */
} Switch;

struct TachoBuildWatch
{
  const TachoDict *dict;
  gint64 pause_ns;
  guint32 *names; /* by file: a number for its name if that has several builds, else 0 */
  guint32 n_files;
  TachoMap looks;   /* from group and stack to the part of time in which it was last seen */
  TachoMap latest;  /* from group and name to the file that was seen last */
  TachoMap numbers; /* from group and file to one more than the index in the next */
  GArray *last_seen;
  GArray *switches;
};

/* Releases often have folders of their own, and libraries a version after their name. */
static char *
dup_name (const char *path)
{
  const char *name = tacho_path_find_last_part (path), *version = strstr (name, ".so.");

  return version != NULL ? g_strndup (name, (gsize) (version - name) + strlen (".so"))
                         : g_strdup (name);
}

/* Returns whether any name has several builds. */
static gboolean
number_names (TachoBuildWatch *self)
{
  g_autoptr (GHashTable) firsts = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  g_autofree guint8 *has_several = g_malloc0 (self->n_files);
  gboolean any = FALSE;

  for (TachoId id = 1; id < self->n_files; id++)
    {
      const TachoFile *file = tacho_dict_file (self->dict, id);
      g_autofree char *name = dup_name (tacho_dict_string (self->dict, file->path));
      TachoId first = GPOINTER_TO_UINT (g_hash_table_lookup (firsts, name));

      if (file->build_id == 0)
        continue;
      if (first == 0)
        g_hash_table_insert (firsts, g_steal_pointer (&name), GUINT_TO_POINTER (first = id));
      self->names[id] = first;
      if (tacho_dict_file (self->dict, first)->build_id != file->build_id)
        any = has_several[first] = TRUE;
    }
  for (TachoId id = 1; id < self->n_files; id++)
    if (!has_several[self->names[id]])
      self->names[id] = 0;
  return any;
}

static gint64 *
find_last_seen (TachoBuildWatch *self, guint group, TachoId file)
{
  guint32 number = tacho_map_number (&self->numbers, tacho_map_key (group, file));

  if (number > self->last_seen->len)
    g_array_set_size (self->last_seen, number);
  return &g_array_index (self->last_seen, gint64, number - 1);
}

static void
see_file (TachoBuildWatch *self, guint group, TachoId file, gint64 time_ns)
{
  guint64 key = tacho_map_key (group, self->names[file]);
  gint64 *last_ns = find_last_seen (self, group, file);
  Switch found = { time_ns, group, file, tacho_map_get (&self->latest, key), *last_ns == 0 };

  if (found.old_file != 0 && self->switches->len < MAX_SWITCHES &&
      (found.is_first || tacho_span_length ((TachoSpan){ *last_ns, time_ns }) >= self->pause_ns) &&
      tacho_dict_file (self->dict, found.old_file)->build_id !=
          tacho_dict_file (self->dict, file)->build_id)
    g_array_append_val (self->switches, found);
  *last_ns = time_ns;
  tacho_map_set (&self->latest, key, file);
}

void
tacho_build_watch_add (TachoBuildWatch *self, guint group, const TachoEvent *sample)
{
  const gint64 time_ns = sample->time_ns;
  TachoId stack = sample->sample.stack;
  guint32 look = (guint32) (time_ns / (self->pause_ns / LOOKS_IN_PAUSE + 1)) | 1U << 31;

  if (tacho_map_get (&self->looks, tacho_map_key (group, stack)) == look)
    return;
  tacho_map_set (&self->looks, tacho_map_key (group, stack), look);
  for (; stack != 0; stack = tacho_dict_stack (self->dict, stack)->caller)
    {
      TachoId file =
          tacho_dict_location (self->dict, tacho_dict_stack (self->dict, stack)->location)->file;

      if (file < self->n_files && self->names[file] != 0)
        see_file (self, group, file, time_ns);
    }
}

/* A file in another folder may as well be another program, as two virtual environments have. */
static void
add_if_taken_over (TachoBuildWatch *self, const Switch *found, GArray *builds)
{
  const TachoDict *dict = self->dict;
  const TachoFile *file = tacho_dict_file (dict, found->file);
  const TachoFile *old = tacho_dict_file (dict, found->old_file);
  TachoSpan overlap = { found->time_ns, *find_last_seen (self, found->group, found->old_file) };
  TachoBuild build = { found->time_ns,
                       found->group,
                       tacho_dict_string (dict, file->path),
                       tacho_dict_string (dict, file->build_id),
                       tacho_dict_string (dict, old->path),
                       tacho_dict_string (dict, old->build_id) };

  if (file->path == old->path || (found->is_first && tacho_span_length (overlap) < self->pause_ns))
    g_array_append_val (builds, build);
}

TachoBuildWatch *
tacho_build_watch_new (const TachoDict *dict, gint64 pause_ns)
{
  const guint32 n_files = tacho_dict_count (dict, TACHO_TABLE_FILES);
  g_autofree guint32 *names = g_new0 (guint32, n_files);
  TachoBuildWatch watch = { dict, pause_ns, names, .n_files = n_files };

  if (!number_names (&watch))
    return NULL;
  watch.names = g_steal_pointer (&names);
  watch.last_seen = g_array_new (FALSE, TRUE, sizeof (gint64));
  watch.switches = g_array_new (FALSE, FALSE, sizeof (Switch));
  return g_memdup2 (&watch, sizeof watch);
}

GArray *
tacho_build_watch_finish (TachoBuildWatch *self)
{
  GArray *builds = g_array_new (FALSE, FALSE, sizeof (TachoBuild));

  if (self == NULL)
    return builds;
  for (guint i = 0; i < self->switches->len; i++)
    add_if_taken_over (self, &g_array_index (self->switches, Switch, i), builds);
  tacho_map_clear (&self->looks);
  tacho_map_clear (&self->latest);
  tacho_map_clear (&self->numbers);
  g_array_unref (self->last_seen);
  g_array_unref (self->switches);
  g_free (self->names);
  g_free (self);
  return builds;
}

static gboolean
is_program (const TachoBuild *build)
{
  return *build->path == '/' && strstr (tacho_path_find_last_part (build->path), ".so") == NULL;
}

char *
tacho_builds_describe (const TachoBuild *builds, guint count)
{
  g_autoptr (GHashTable) paths = g_hash_table_new (NULL, NULL);
  const TachoBuild *chief = builds;

  for (guint i = 0; i < count; i++)
    {
      g_hash_table_add (paths, (gpointer) builds[i].path);
      if (!is_program (chief) && is_program (&builds[i]))
        chief = &builds[i];
    }
  if (g_hash_table_size (paths) == 1)
    return g_strconcat ("new build of ", chief->path, NULL);
  return g_strdup_printf ("new build of %s and %u more", chief->path,
                          g_hash_table_size (paths) - 1);
}

void
tacho_build_add_json (TachoJson *json, const TachoBuild *build)
{
  tacho_json_int (json, "time_ns", build->time_ns);
  tacho_json_string (json, "file", build->path);
  tacho_json_string (json, "build_id", build->build_id);
  tacho_json_string (json, "old_file", build->old_path);
  tacho_json_string (json, "old_build_id", build->old_build_id);
}
