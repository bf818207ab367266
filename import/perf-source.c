/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "import/perf-source.h"

#include "base/error.h"
#include "base/io.h"
#include "base/order.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>

#define RECORDS_PER_TICK 256
#define NO_WINDOW G_MAXUINT

struct TachoPerfSource
{
  const TachoImportJob *job;
  GPtrArray *streams; /* of the files beside the job's own */
  GPtrArray *windows;
  TachoOrder *order;
  guint taken; /* the window to offer again */
  guint64 n_records;
};

static gboolean
is_part (const char *name)
{
  return g_str_has_prefix (name, "data.") && g_ascii_isdigit (name[strlen ("data.")]) &&
         g_ascii_isdigit (name[strlen (name) - 1]);
}

static gboolean
open_part (TachoPerfSource *self, const char *name, GError **error)
{
  tacho_autofd int fd = openat (self->job->folder_fd, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

  if (fd < 0)
    return tacho_fail_errno (error, errno, "cannot open its %s", name);
  if (self->streams->len == TACHO_PERF_MAX_FILES)
    return tacho_fail (error, TACHO_ERROR_LIMIT, "it has more files than the limit of %d",
                       TACHO_PERF_MAX_FILES);
  g_ptr_array_add (self->streams, tacho_stream_new (fd));
  return TRUE;
}

static gboolean
open_parts (TachoPerfSource *self, GError **error)
{
  struct dirent **entries;
  int count = scandirat (self->job->folder_fd, ".", &entries, NULL, versionsort);
  gboolean ok = TRUE;

  if (count < 0)
    return tacho_fail_errno (error, errno, "cannot list it");
  tacho_raise_fd_limit ();
  for (int i = 0; i < count; i++)
    {
      ok = ok && (!is_part (entries[i]->d_name) || open_part (self, entries[i]->d_name, error));
      free (entries[i]);
    }
  free (entries);
  return ok;
}

static gboolean
offer (TachoPerfSource *self, guint window, GError **error)
{
  GError *failure = NULL;
  gint64 time_ns;

  if (tacho_perf_reorder_peek (g_ptr_array_index (self->windows, window), &time_ns, &failure))
    tacho_order_offer (self->order, window, time_ns);
  if (failure == NULL)
    return TRUE;
  g_propagate_error (error, failure);
  return FALSE;
}

TachoPerfSource *
tacho_perf_source_new (const TachoImportJob *job, TachoPerfHeader *header, GError **error)
{
  g_autoptr (TachoPerfSource) self = g_new (TachoPerfSource, 1);
  guint n_files;

  *self = (TachoPerfSource){
    .job = job,
    .streams = g_ptr_array_new_with_free_func ((GDestroyNotify) tacho_stream_free),
    .windows = g_ptr_array_new_with_free_func ((GDestroyNotify) tacho_perf_reorder_free),
    .order = tacho_order_new (),
    .taken = NO_WINDOW,
  };
  if (job->folder_fd >= 0 && !open_parts (self, error))
    return NULL;
  if (job->folder_fd < 0 && header->in_folder)
    {
      tacho_fail (error, TACHO_ERROR_USAGE,
                  "it is only the header of a `perf record --threads`; name its directory");
      return NULL;
    }

  n_files = MAX (self->streams->len, 1);
  for (guint i = 0; i <= self->streams->len; i++)
    {
      TachoStream *stream = i == 0 ? job->stream : g_ptr_array_index (self->streams, i - 1);
      guint64 end = i == 0 ? header->data_end : TACHO_PERF_TO_THE_END;

      g_ptr_array_add (self->windows, tacho_perf_reorder_new (header, stream, end, n_files));
      if (!offer (self, i, error))
        return NULL;
    }
  return g_steal_pointer (&self);
}

void
tacho_perf_source_free (TachoPerfSource *self)
{
  g_ptr_array_unref (self->windows);
  g_ptr_array_unref (self->streams);
  tacho_order_free (self->order);
  g_free (self);
}

static void
show_progress (const TachoPerfSource *self)
{
  guint64 done_bytes = tacho_stream_get_offset (self->job->raw);
  guint64 total_bytes = tacho_stream_get_size (self->job->raw);

  for (guint i = 0; i < self->streams->len; i++)
    {
      done_bytes += tacho_stream_get_offset (g_ptr_array_index (self->streams, i));
      total_bytes += tacho_stream_get_size (g_ptr_array_index (self->streams, i));
    }
  tacho_import_job_advance (self->job, done_bytes, total_bytes);
}

gboolean
tacho_perf_source_next (TachoPerfSource *self, TachoPerfItem *item, GError **error)
{
  gint64 time_ns;

  /* Not before now, since reading on can overwrite the record that was lent out. */
  if (self->taken != NO_WINDOW && !offer (self, self->taken, error))
    return FALSE;
  if (!tacho_order_take (self->order, G_MAXINT64, &self->taken, &time_ns))
    return FALSE;
  tacho_perf_reorder_take (g_ptr_array_index (self->windows, self->taken), item);
  if (item->record.time_ns != 0)
    item->record.time_ns = time_ns;
  if (self->n_records++ % RECORDS_PER_TICK == 0)
    show_progress (self);
  return TRUE;
}

TachoPerfReorderStats
tacho_perf_source_get_stats (const TachoPerfSource *self)
{
  TachoPerfReorderStats total = { .first_ns = G_MAXINT64 };

  for (guint i = 0; i < self->windows->len; i++)
    {
      TachoPerfReorderStats one =
          tacho_perf_reorder_get_stats (g_ptr_array_index (self->windows, i));

      total.undecodable += one.undecodable;
      total.late += one.late;
      total.first_ns = MIN (total.first_ns, one.first_ns);
      total.damage.cut |= one.damage.cut;
      if (total.damage.damaged_bytes == 0)
        total.damage.damaged_offset = one.damage.damaged_offset;
      total.damage.damaged_bytes += one.damage.damaged_bytes;
      if (total.damage.error == NULL)
        total.damage.error = one.damage.error;
    }
  return total;
}
