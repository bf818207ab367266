/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/census.h"

#include "capture/unit.h"

typedef struct
{
  guint64 samples;
  guint64 truncated;
} Count;

struct TachoCensus
{
  const TachoDict *dict;
  GArray *counts;     /* of Count, by task */
  GHashTable *mapped; /* from the id of a process's name to the runtime that it loaded */
};

TachoCensus *
tacho_census_new (const TachoDict *dict)
{
  TachoCensus *self = g_new (TachoCensus, 1);

  self->dict = dict;
  self->counts = g_array_new (FALSE, TRUE, sizeof (Count));
  self->mapped = g_hash_table_new (NULL, NULL);
  return self;
}

void
tacho_census_free (TachoCensus *self)
{
  g_array_unref (self->counts);
  g_hash_table_unref (self->mapped);
  g_free (self);
}

/* Going by the name lets forked workers inherit their parent's runtime. Where a process has two,
 * as Python with numba does, the one that generates code counts. */
static void
add_mapping (TachoCensus *self, const TachoEvent *event)
{
  gpointer process = GUINT_TO_POINTER (tacho_dict_task (self->dict, event->task)->process);
  const TachoRuntime *runtime = tacho_runtime_find (
      tacho_dict_string (self->dict, tacho_dict_file (self->dict, event->mmap.file)->path));

  if (runtime != NULL && (!runtime->interprets || !g_hash_table_contains (self->mapped, process)))
    g_hash_table_insert (self->mapped, process, (gpointer) runtime);
}

void
tacho_census_add (TachoCensus *self, const TachoEvent *event)
{
  Count *count;

  if (event->type == TACHO_EVENT_MMAP)
    {
      add_mapping (self, event);
      return;
    }
  if (event->task >= self->counts->len)
    g_array_set_size (self->counts, event->task + 1);
  count = &g_array_index (self->counts, Count, event->task);
  count->samples += event->sample.count;
  if (tacho_end_is_truncated (event->sample.end))
    count->truncated += event->sample.count;
}

/* The history has no mmap events, so there only the name tells. */
static const TachoRuntime *
find_runtime (const TachoCensus *self, TachoId task)
{
  TachoId process = tacho_dict_task (self->dict, task)->process;
  const TachoRuntime *runtime = g_hash_table_lookup (self->mapped, GUINT_TO_POINTER (process));

  if (g_array_index (self->counts, Count, task).samples == 0)
    return NULL;
  return runtime != NULL ? runtime : tacho_runtime_find (tacho_dict_string (self->dict, process));
}

gboolean
tacho_census_has_runtime (const TachoCensus *self, const TachoRuntime *runtime)
{
  for (TachoId task = 0; task < self->counts->len; task++)
    if (find_runtime (self, task) == runtime)
      return TRUE;
  return FALSE;
}

const TachoRuntime *
tacho_census_find_generator (const TachoCensus *self, guint64 n_samples, gboolean are_truncated)
{
  g_autoptr (GHashTable) sums = g_hash_table_new (NULL, NULL);
  const TachoRuntime *found = NULL;

  for (TachoId task = 0; task < self->counts->len; task++)
    {
      const Count *count = &g_array_index (self->counts, Count, task);
      const TachoRuntime *runtime = find_runtime (self, task);
      gsize sum = GPOINTER_TO_SIZE (g_hash_table_lookup (sums, runtime)) +
                  (are_truncated ? count->truncated : count->samples);

      g_hash_table_insert (sums, (gpointer) runtime, GSIZE_TO_POINTER (sum));

      /* Half will do, since a few of those samples may be another program's. */
      if (runtime == NULL || sum <= n_samples / 2 ||
          (runtime->interprets && runtime->jit_naming == NULL && !are_truncated))
        continue;
      if (found != NULL && found != runtime)
        return NULL;
      found = runtime;
    }
  return found;
}

guint64
tacho_census_count_contained (const TachoCensus *self)
{
  guint64 sum = 0;

  for (TachoId task = 0; task < self->counts->len; task++)
    {
      g_autofree char *container = tacho_cgroup_get_container (
          tacho_dict_string (self->dict, tacho_dict_task (self->dict, task)->cgroup));

      if (container != NULL)
        sum += g_array_index (self->counts, Count, task).samples;
    }
  return sum;
}
