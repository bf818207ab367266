/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/file-labels.h"

#include <string.h>

#define MAX_PARTS 4

struct TachoFileLabels
{
  TachoDict *dict;
  TachoId n_locations; /* that were looked at */
  GHashTable *paths;   /* likewise */
  GHashTable *counts;  /* by an end of a path: how many have it */
};

TachoFileLabels *
tacho_file_labels_new (TachoDict *dict)
{
  TachoFileLabels self = { dict, 0, g_hash_table_new (NULL, NULL),
                           g_hash_table_new (g_str_hash, g_str_equal) };

  return g_memdup2 (&self, sizeof self);
}

void
tacho_file_labels_free (TachoFileLabels *self)
{
  g_hash_table_unref (self->paths);
  g_hash_table_unref (self->counts);
  g_free (self);
}

const char *
tacho_path_find_last_part (const char *path)
{
  const char *slash = strrchr (path, '/');

  return slash != NULL && slash[1] != '\0' ? slash + 1 : path;
}

/* @end of @path with one more folder, or NULL if it has them all. */
static const char *
add_folder (const char *path, const char *end)
{
  const char *slash = end - path > 1 ? memrchr (path, '/', (gsize) (end - path - 1)) : NULL;

  return slash != NULL ? slash + 1 : end > path ? path : NULL;
}

static guint
get_count (const TachoFileLabels *self, const char *end)
{
  return GPOINTER_TO_UINT (g_hash_table_lookup (self->counts, end));
}

static const char *
get_path (const TachoFileLabels *self, const TachoLocation *location)
{
  return tacho_dict_string (self->dict, tacho_dict_file (self->dict, location->file)->path);
}

static void
meet_location (TachoFileLabels *self, const TachoLocation *location)
{
  const char *path = get_path (self, location), *end;

  if (tacho_code_get_language (location->code) == NULL ||
      !g_hash_table_add (self->paths, (gpointer) path))
    return;
  end = tacho_path_find_last_part (path);
  for (guint n = 0; n < MAX_PARTS && end != NULL; n++, end = add_folder (path, end))
    g_hash_table_insert (self->counts, (gpointer) end,
                         GUINT_TO_POINTER (get_count (self, end) + 1));
}

const char *
tacho_file_labels_get (TachoFileLabels *self, const TachoLocation *location)
{
  const char *path = get_path (self, location), *end = tacho_path_find_last_part (path);

  if (tacho_code_get_language (location->code) == NULL)
    return end;
  while (self->n_locations < tacho_dict_count (self->dict, TACHO_TABLE_LOCATIONS))
    meet_location (self, tacho_dict_location (self->dict, self->n_locations++));
  for (guint n = 1; end != NULL && get_count (self, end) > 1; n++)
    end = n < MAX_PARTS ? add_folder (path, end) : NULL;
  return end != NULL ? end : path;
}
