/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/jobs/jobs.h"

#include "base/error.h"

struct TachoJobs
{
  GMutex lock; /* taken before any job's */
  GCond removed;
  GPtrArray *jobs;
  gboolean closed;
};

TachoJobs *
tacho_jobs_new (void)
{
  TachoJobs *self = g_new0 (TachoJobs, 1);

  g_mutex_init (&self->lock);
  g_cond_init (&self->removed);
  self->jobs = g_ptr_array_new_with_free_func ((GDestroyNotify) tacho_job_unref);
  return self;
}

void
tacho_jobs_free (TachoJobs *self)
{
  tacho_jobs_close (self, tacho_job_discard);
  g_mutex_lock (&self->lock);
  while (self->jobs->len > 0)
    g_cond_wait (&self->removed, &self->lock);
  g_mutex_unlock (&self->lock);

  g_ptr_array_unref (self->jobs);
  g_cond_clear (&self->removed);
  g_mutex_clear (&self->lock);
  g_free (self);
}

static gboolean
check_room (const TachoJobs *self, guint32 uid, guint per_user, GError **error)
{
  guint running_in_all = 0;
  guint running = 0;
  guint held = 0;

  for (guint i = 0; i < self->jobs->len; i++)
    {
      TachoJob *job = g_ptr_array_index (self->jobs, i);
      gboolean is_running = tacho_job_is_running (job);
      gboolean is_own = tacho_job_get_uid (job) == uid;

      running_in_all += is_running && tacho_job_get_uid (job) != 0;
      running += is_running && is_own;
      held += is_own && (is_running || tacho_job_get_path (job) != NULL);
    }
  if (self->closed)
    return tacho_fail (error, TACHO_ERROR_FAILED, "tachod is shutting down");
  if (running >= per_user)
    return tacho_fail (error, TACHO_ERROR_LIMIT,
                       "you are at the limit of %u running recordings (RecordingsPerUser in "
                       "tachod.conf); stop one first",
                       per_user);
  if (held >= per_user * TACHO_HELD_JOBS_FACTOR)
    return tacho_fail (error, TACHO_ERROR_LIMIT,
                       "you are at the limit of %u recordings, with the finished ones; call "
                       "Discard on one that ListRecordings gives",
                       per_user * TACHO_HELD_JOBS_FACTOR);
  if (running_in_all >= TACHO_MAX_RUNNING_JOBS && uid != 0)
    return tacho_fail (error, TACHO_ERROR_LIMIT,
                       "tachod is at its limit of %d running recordings; try again later",
                       TACHO_MAX_RUNNING_JOBS);
  return TRUE;
}

static void
on_expired (gpointer self, TachoJob *job)
{
  tacho_jobs_remove (self, job);
}

TachoJob *
tacho_jobs_add (TachoJobs *self, TachoCaller *caller, const TachoSettings *settings,
                const TachoJobOptions *options, GError **error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  TachoJob *job;

  if (!check_room (self, caller->uid, settings->recordings_per_user, error))
    return NULL;
  job = tacho_job_new (caller, options, on_expired, self);
  g_ptr_array_add (self->jobs, job);
  return tacho_job_ref (job);
}

void
tacho_jobs_remove (TachoJobs *self, TachoJob *job)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  g_ptr_array_remove (self->jobs, job);
  g_cond_broadcast (&self->removed);
}

TachoJob *
tacho_jobs_find (TachoJobs *self, guint32 uid, const char *path)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  for (guint i = 0; i < self->jobs->len; i++)
    {
      TachoJob *job = g_ptr_array_index (self->jobs, i);

      if (tacho_job_get_uid (job) == uid && g_strcmp0 (tacho_job_get_path (job), path) == 0)
        return tacho_job_ref (job);
    }
  return NULL;
}

GVariant *
tacho_jobs_list (TachoJobs *self, guint32 uid)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  GVariantBuilder paths;

  g_variant_builder_init (&paths, G_VARIANT_TYPE_OBJECT_PATH_ARRAY);
  for (guint i = 0; i < self->jobs->len; i++)
    {
      TachoJob *job = g_ptr_array_index (self->jobs, i);
      const char *path = tacho_job_get_path (job);

      if (tacho_job_get_uid (job) == uid && path != NULL)
        g_variant_builder_add (&paths, "o", path);
    }
  return g_variant_builder_end (&paths);
}

gboolean
tacho_jobs_any (TachoJobs *self, gboolean (*test) (TachoJob *job))
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  for (guint i = 0; i < self->jobs->len; i++)
    if (test (g_ptr_array_index (self->jobs, i)))
      return TRUE;
  return FALSE;
}

void
tacho_jobs_close (TachoJobs *self, void (*end) (TachoJob *job))
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  self->closed = TRUE;
  for (guint i = 0; i < self->jobs->len; i++)
    end (g_ptr_array_index (self->jobs, i));
}
