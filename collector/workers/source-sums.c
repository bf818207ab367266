/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/workers/source-sums.h"

#include "capture/source-stamp.h"

#include <limits.h>
#include <string.h>

/* Past these, a source keeps the program's time as its stamp. */
#define MAX_FILES 4096
#define MAX_BYTES_READ (64 * 1024 * 1024)

struct TachoSourceSums
{
  TachoBlockingIo *io;
  GHashTable *jobs; /* by time stamp and path */
  guint64 last_ticket;
  gssize *bytes_read; /* only the jobs use it, in turn; an rc box, since they can outlive this */
};

typedef struct
{
  char *path;
  gint64 built_ns;
  gssize *bytes_read;
  guint64 ticket;
  char *stamp; /* with the sum, or NULL */
} Job;

static void
clear_job (gpointer data)
{
  Job *job = data;

  g_free (job->path);
  g_free (job->stamp);
  g_atomic_rc_box_release (job->bytes_read);
}

static void
release_job (gpointer job)
{
  g_atomic_rc_box_release_full (job, clear_job);
}

TachoSourceSums *
tacho_source_sums_new (TachoBlockingIo *io)
{
  TachoSourceSums *self = g_new0 (TachoSourceSums, 1);

  self->io = io;
  self->jobs = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, release_job);
  self->bytes_read = g_atomic_rc_box_new0 (gssize);
  return self;
}

void
tacho_source_sums_free (TachoSourceSums *self)
{
  g_hash_table_unref (self->jobs);
  g_atomic_rc_box_release (self->bytes_read);
  g_free (self);
}

static void
run_job (gpointer data)
{
  Job *job = data;
  g_autoptr (TachoSourceFile) file =
      *job->bytes_read < MAX_BYTES_READ ? tacho_source_file_read (job->path) : NULL;

  /* The profiled program chose the path, and must not get the sum of a secret into a capture. */
  if (file != NULL && file->is_public && file->changed_ns <= job->built_ns)
    job->stamp = tacho_stamp_new_for_source (file);
  *job->bytes_read += file != NULL ? (gssize) file->size : 0;
  release_job (job);
}

static Job *
start_job (TachoSourceSums *self, const char *path, gint64 built_ns)
{
  Job *job = g_atomic_rc_box_new0 (Job);

  job->path = g_strdup (path);
  job->built_ns = built_ns;
  job->bytes_read = g_atomic_rc_box_acquire (self->bytes_read);
  job->ticket = tacho_blocking_io_add (self->io, TACHO_IO_KEY_SOURCES, run_job,
                                       g_atomic_rc_box_acquire (job));
  if (job->ticket == 0)
    release_job (job);
  self->last_ticket = MAX (self->last_ticket, job->ticket);
  return job;
}

gboolean
tacho_source_sums_improve_stamp (TachoSourceSums *self, TachoNameLevel *level)
{
  g_autofree char *key = NULL;
  TachoIoState state;
  gint64 built_ns;
  Job *job;

  if (level->source == NULL || level->stamp == NULL || level->source[0] != '/' ||
      strlen (level->source) >= PATH_MAX || !tacho_stamp_get_time (level->stamp, &built_ns))
    return TRUE;
  key = g_strdup_printf ("%" G_GINT64_FORMAT "%s", built_ns, level->source);
  if ((job = g_hash_table_lookup (self->jobs, key)) == NULL)
    {
      if (g_hash_table_size (self->jobs) == MAX_FILES)
        return TRUE;
      job = start_job (self, level->source, built_ns);
      g_hash_table_insert (self->jobs, g_steal_pointer (&key), job);
    }
  state = tacho_blocking_io_check (self->io, job->ticket);
  if (state == TACHO_IO_DONE && job->stamp != NULL)
    level->stamp = job->stamp;
  return state != TACHO_IO_PENDING;
}

gboolean
tacho_source_sums_are_ready (TachoSourceSums *self)
{
  return tacho_blocking_io_check (self->io, self->last_ticket) != TACHO_IO_PENDING;
}
