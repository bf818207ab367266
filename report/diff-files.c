/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/diff-files.h"

#include "report/file-labels.h"

#include <string.h>

/* Every file that is left is tried against every other, so only the busiest take part. */
#define MAX_MOVED_FILES 256

typedef struct
{
  const char *path;
  const char *library;
  GHashTable *names; /* of its functions */
  guint64 weight;
  gboolean is_paired;
} File;

typedef struct
{
  File *before;
  File *after;
  double likeness;  /* up to 1 by their functions, and 1 more for their names */
  gsize common_end; /* the parts in which their paths end alike; it decides among two views.py */
} Candidate;

static void
free_file (gpointer file)
{
  g_hash_table_unref (((File *) file)->names);
  g_free (file);
}

/* Returns the files that have samples, by path. */
static GHashTable *
list_files (const TachoTree *tree)
{
  GHashTable *files = g_hash_table_new_full (g_str_hash, g_str_equal, NULL, free_file);

  for (guint32 id = 1; id < tree->n_costs; id++)
    {
      const TachoFunction *function = tacho_frames_get_function (tree->profile->frames, id);
      File *file = g_hash_table_lookup (files, function->path);

      /* What is not on disk, such as "[kernel]", cannot move. */
      if (*function->path == '\0' || *function->path == '[')
        continue;
      if (file == NULL)
        {
          file = g_new (File, 1);
          *file = (File){ function->path, tacho_path_find_last_part (function->path),
                          .names = g_hash_table_new (g_str_hash, g_str_equal) };
          g_hash_table_insert (files, (gpointer) file->path, file);
        }
      file->weight = MAX (file->weight, tree->costs[id].total.weight);
      g_hash_table_add (file->names, (gpointer) function->plain_name);
    }
  return files;
}

static int
compare_files (gconstpointer a, gconstpointer b)
{
  const File *x = *(File *const *) a, *y = *(File *const *) b;

  return x->weight != y->weight ? (x->weight < y->weight) - (x->weight > y->weight)
                                : strcmp (x->path, y->path);
}

/* Returns those of @files whose path is not among @others, the busiest first. */
static GPtrArray *
list_unmatched (GHashTable *files, GHashTable *others)
{
  GPtrArray *unmatched = g_ptr_array_new ();
  GHashTableIter iter;
  gpointer path, file;

  g_hash_table_iter_init (&iter, files);
  while (g_hash_table_iter_next (&iter, &path, &file))
    if (!g_hash_table_contains (others, path))
      g_ptr_array_add (unmatched, file);
  g_ptr_array_sort (unmatched, compare_files);
  g_ptr_array_set_size (unmatched, (int) MIN (unmatched->len, MAX_MOVED_FILES));
  return unmatched;
}

static gboolean
have_same_name (const File *a, const File *b)
{
  const char *version = strstr (a->library, ".so.");

  if (version == NULL)
    return g_str_equal (a->library, b->library);
  return strncmp (a->library, b->library, (gsize) (version - a->library) + strlen (".so.")) == 0;
}

/* Of the functions of the file that has fewer, the part that the other has too. */
static double
measure_overlap (const File *a, const File *b)
{
  GHashTableIter iter;
  gpointer name;
  guint common = 0;

  if (g_hash_table_size (a->names) > g_hash_table_size (b->names))
    return measure_overlap (b, a);
  g_hash_table_iter_init (&iter, a->names);
  while (g_hash_table_iter_next (&iter, &name, NULL))
    common += g_hash_table_contains (b->names, name);
  return (double) common / g_hash_table_size (a->names);
}

static gsize
count_common_parts (const char *a, const char *b)
{
  const char *x = a + strlen (a), *y = b + strlen (b);
  gsize count = 0;

  while (x > a && y > b && *--x == *--y)
    count += *x == '/';
  return count;
}

static int
compare_candidates (gconstpointer a, gconstpointer b)
{
  const Candidate *x = a, *y = b;

  if (x->common_end != y->common_end)
    return x->common_end < y->common_end ? 1 : -1;
  return (x->likeness < y->likeness) - (x->likeness > y->likeness);
}

GHashTable *
tacho_pair_files (const TachoTree *before, const TachoTree *after, TachoPairing pairing)
{
  g_autoptr (GHashTable) files_before = list_files (before);
  g_autoptr (GHashTable) files_after = list_files (after);
  g_autoptr (GPtrArray) gone = list_unmatched (files_before, files_after);
  g_autoptr (GPtrArray) come = list_unmatched (files_after, files_before);
  g_autoptr (GArray) candidates = g_array_new (FALSE, FALSE, sizeof (Candidate));
  GHashTable *moves = g_hash_table_new (g_str_hash, g_str_equal);

  for (guint i = 0; i < gone->len; i++)
    for (guint j = 0; j < come->len; j++)
      {
        Candidate candidate = { gone->pdata[i], come->pdata[j], 0, 0 };

        candidate.likeness = have_same_name (candidate.before, candidate.after);
        if (candidate.likeness > 0 || pairing == TACHO_PAIR_BY_FUNCTIONS)
          candidate.likeness += measure_overlap (candidate.before, candidate.after);
        candidate.common_end = count_common_parts (candidate.before->path, candidate.after->path);
        if (candidate.likeness >= 0.5)
          g_array_append_val (candidates, candidate);
      }
  g_array_sort (candidates, compare_candidates);
  for (guint i = 0; i < candidates->len; i++)
    {
      const Candidate *best = &g_array_index (candidates, Candidate, i);

      if (best->before->is_paired || best->after->is_paired)
        continue;
      best->before->is_paired = best->after->is_paired = TRUE;
      g_hash_table_insert (moves, (gpointer) best->before->path, (gpointer) best->after->path);
    }
  return moves;
}
