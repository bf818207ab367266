/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/workers/worker-files.h"

struct TachoWorkerFiles
{
  TachoPins *pins;
  GHashTable *by_id;
  GArray *withdrawn; /* the ids that the worker still has */
};

static void
free_file (gpointer data)
{
  g_free (((TachoWorkerFile *) data)->build_id);
  g_free (data);
}

TachoWorkerFiles *
tacho_worker_files_new (TachoPins *pins)
{
  TachoWorkerFiles *self = g_new0 (TachoWorkerFiles, 1);

  self->pins = pins;
  self->by_id = g_hash_table_new_full (NULL, NULL, NULL, free_file);
  self->withdrawn = g_array_new (FALSE, FALSE, sizeof (guint32));
  return self;
}

void
tacho_worker_files_free (TachoWorkerFiles *self)
{
  g_hash_table_unref (self->by_id);
  g_array_unref (self->withdrawn);
  g_free (self);
}

TachoWorkerFile *
tacho_worker_files_find (TachoWorkerFiles *self, guint32 id)
{
  return g_hash_table_lookup (self->by_id, GUINT_TO_POINTER (id));
}

TachoWorkerFile *
tacho_worker_files_ensure (TachoWorkerFiles *self, TachoPin *pin)
{
  TachoWorkerFile *file = tacho_worker_files_find (self, tacho_pin_get_id (pin));

  if (file == NULL)
    {
      file = g_new0 (TachoWorkerFile, 1);
      file->pin = pin;
      g_hash_table_insert (self->by_id, GUINT_TO_POINTER (tacho_pin_get_id (pin)), file);
    }
  return file;
}

void
tacho_worker_files_bar (TachoWorkerFiles *self, TachoWorkerFile *file, TachoUnknown failure)
{
  guint32 id = tacho_pin_get_id (file->pin);

  if (file->is_added)
    g_array_append_val (self->withdrawn, id);
  file->failure = failure;
  file->is_barred = TRUE;
  file->is_added = FALSE;
}

void
tacho_worker_files_forget (TachoWorkerFiles *self, guint32 id)
{
  TachoWorkerFile *file = tacho_worker_files_find (self, id);

  if (file != NULL)
    tacho_worker_files_bar (self, file, TACHO_UNKNOWN_FILE_MISSING);
  g_hash_table_remove (self->by_id, GUINT_TO_POINTER (id));
}

void
tacho_worker_files_take_reading (TachoWorkerFiles *self, guint32 id, const char *build_id,
                                 TachoContent content)
{
  TachoWorkerFile *file = tacho_worker_files_find (self, id);
  const char *stated;

  if (file == NULL)
    return;

  /* Old perf.data files pad a short build ID with zeroes. */
  stated = tacho_pin_get_build_id (file->pin);
  g_free (file->build_id);
  file->build_id = g_strdup (build_id);
  file->is_interpreter = content == TACHO_CONTENT_INTERPRETER;
  if (content == TACHO_CONTENT_OTHER)
    tacho_worker_files_bar (self, file, TACHO_UNKNOWN_BAD_FILE);
  else if (*stated != '\0' && (*build_id == '\0' || !(g_str_has_prefix (build_id, stated) ||
                                                      g_str_has_prefix (stated, build_id))))
    tacho_worker_files_bar (self, file, TACHO_UNKNOWN_FILE_CHANGED);
}

static gboolean
add (TachoWorkerFiles *self, TachoWorkerFile *file, TachoWorker *worker)
{
  TachoOpenFile opened;

  if (!tacho_pins_open (self->pins, file->pin, &opened))
    return FALSE;
  file->unverified = opened.unverified;
  file->failure = opened.fd < 0 ? opened.failure : opened.is_elf ? 0 : TACHO_UNKNOWN_BAD_FILE;
  file->is_anonymous = !opened.is_elf && opened.fd >= 0 && tacho_pin_is_unlinked (file->pin);
  if (file->failure != TACHO_UNKNOWN_NONE)
    return TRUE;
  file->is_probed = FALSE;
  file->is_added = tacho_worker_add_file (worker, tacho_pin_get_id (file->pin), opened.fd,
                                          opened.root_fd, tacho_pin_get_path (file->pin));
  return file->is_added;
}

gboolean
tacho_worker_files_offer (TachoWorkerFiles *self, TachoWorkerFile *file, TachoWorker *worker)
{
  if (!file->is_added && !file->is_barred && !add (self, file, worker))
    return FALSE;
  if (!file->is_added || file->build_id != NULL || *tacho_pin_get_build_id (file->pin) == '\0')
    return TRUE;

  /* A perf.data states build IDs. No sample is unwound with a file until it has the right one. */
  if (!file->is_probed)
    file->is_probed =
        tacho_worker_check_mapping (worker, TACHO_COOKIE_PROBE, tacho_pin_get_id (file->pin), 0, 0);
  return file->is_probed && tacho_worker_is_idle (worker);
}

gboolean
tacho_worker_files_withdraw (TachoWorkerFiles *self, TachoWorker *worker)
{
  GArray *ids = self->withdrawn;

  while (ids->len > 0 &&
         tacho_worker_drop_file (worker, g_array_index (ids, guint32, ids->len - 1)))
    g_array_set_size (ids, ids->len - 1);
  return ids->len == 0;
}

void
tacho_worker_files_reset (TachoWorkerFiles *self)
{
  TachoWorkerFile *file;
  GHashTableIter iter;

  g_array_set_size (self->withdrawn, 0);
  g_hash_table_iter_init (&iter, self->by_id);
  while (g_hash_table_iter_next (&iter, NULL, (gpointer *) &file))
    file->is_added = FALSE;
}
