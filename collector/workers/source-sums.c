/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/workers/source-sums.h"

#include "capture/source-stamp.h"

#include <limits.h>
#include <string.h>

/* Past these, a source keeps the program's time as its stamp. */
#define MAX_FILES 4096
#define MAX_BYTES_READ (64 * 1024 * 1024)

/* No device has this number, so a dead mount with sources holds up no program's file. */
#define IO_KEY G_MAXUINT64

struct TachoSourceSums
{
  TachoBlockingIo *io;
  GHashTable *stamps; /* from a time stamp and a path to the stamp with the sum, or to NULL */
  gsize bytes_read;
};

typedef struct
{
  char *path;
  gint64 built_ns;
  char *stamp;
  gsize size;
} Job;

TachoSourceSums *
tacho_source_sums_new (TachoBlockingIo *io)
{
  TachoSourceSums *self = g_new0 (TachoSourceSums, 1);

  self->io = io;
  self->stamps = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);
  return self;
}

void
tacho_source_sums_free (TachoSourceSums *self)
{
  g_hash_table_unref (self->stamps);
  g_free (self);
}

static void
clear_job (gpointer data)
{
  g_free (((Job *) data)->path);
  g_free (((Job *) data)->stamp);
}

static void
run_job (gpointer data)
{
  Job *job = data;
  g_autoptr (TachoSourceFile) file = tacho_source_file_read (job->path);

  /* The profiled program chose the path, and must not get the sum of a secret into a capture. */
  if (file != NULL && file->is_public && file->changed_ns <= job->built_ns)
    job->stamp = tacho_stamp_new_for_source (file);
  job->size = file != NULL ? file->size : 0;
  g_atomic_rc_box_release_full (job, clear_job);
}

static char *
take_sum (TachoSourceSums *self, const char *path, gint64 built_ns)
{
  Job *job = g_atomic_rc_box_new0 (Job);
  char *stamp = NULL;
  guint64 ticket;

  job->path = g_strdup (path);
  job->built_ns = built_ns;
  ticket = tacho_blocking_io_add (self->io, IO_KEY, run_job, g_atomic_rc_box_acquire (job));
  if (ticket == 0)
    g_atomic_rc_box_release_full (job, clear_job);
  else if (tacho_blocking_io_wait (self->io, ticket))
    {
      stamp = g_steal_pointer (&job->stamp);
      self->bytes_read += job->size;
    }
  g_atomic_rc_box_release_full (job, clear_job);
  return stamp;
}

const char *
tacho_source_sums_get_stamp (TachoSourceSums *self, const TachoNameLevel *level)
{
  g_autofree char *key = NULL;
  gpointer stamp = NULL;
  gint64 built_ns;

  if (level->source == NULL || level->stamp == NULL || level->source[0] != '/' ||
      strlen (level->source) >= PATH_MAX || !tacho_stamp_get_time (level->stamp, &built_ns))
    return level->stamp;
  key = g_strdup_printf ("%" G_GINT64_FORMAT "%s", built_ns, level->source);
  if (!g_hash_table_lookup_extended (self->stamps, key, NULL, &stamp) &&
      g_hash_table_size (self->stamps) < MAX_FILES && self->bytes_read < MAX_BYTES_READ)
    {
      stamp = take_sum (self, level->source, built_ns);
      g_hash_table_insert (self->stamps, g_steal_pointer (&key), stamp);
    }
  return stamp != NULL ? stamp : level->stamp;
}
