/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/history/keeper.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/io.h"
#include "collector/system/cgroup.h"
#include "daemon/history/retention.h"
#include "daemon/systemd.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

/* A sample may also wait a second in its ring and another for its stack, and a kill must cost less
 * than five. */
#define FLUSH_MS 2500

#define CALM_TICK_MS 5000
#define QUICK_TICK_MS 1000
#define MAX_RETRY_NS (30 * TACHO_NS_PER_SECOND)
#define PRUNE_INTERVAL_NS (60 * TACHO_NS_PER_SECOND)
#define SMALL_SEGMENT_BYTES (1024 * 1024)
#define MIN_FREE_BYTES (16 * 1024)

struct TachoKeeper
{
  TachoSettings *settings;
  int folder_fd; /* holds the lock */
  TachoRetention retention;
  TachoQuota *quota;
  gboolean is_max_age_lowered; /* since the last pruning */
  gint64 next_prune_ns;        /* monotonic, like the other times */
  gint64 next_start_ns;
  gint64 retry_ns;
  char *problem;

  TachoRecording *recording;
  TachoCounters earlier; /* of the recordings before this one */
  guint64 n_unwritten;   /* by those, or an earlier daemon, and not yet owned up to in a segment */
  guint64 n_saved_unwritten;

  guint64 serial; /* the highest in use; segments can be copied in at any time */
  guint64 segment_serial;
  int segment_fd;
  gint64 segment_start_ns;
};

TachoKeeper *
tacho_keeper_new (void)
{
  TachoKeeper *self = g_new0 (TachoKeeper, 1);

  self->folder_fd = self->segment_fd = -1;
  self->quota = tacho_quota_new ();
  return self;
}

/* Logs only changes, since a failure is met again every second. */
static void
set_problem (TachoKeeper *self, const GError *error)
{
  const char *problem = error != NULL ? error->message : NULL;

  if (g_strcmp0 (problem, self->problem) == 0)
    return;
  if (problem != NULL)
    tacho_systemd_log (LOG_ERR, "the history is interrupted, and will resume by itself: %s",
                       problem);
  else
    tacho_systemd_log (LOG_NOTICE, "the history has resumed");
  g_free (self->problem);
  self->problem = g_strdup (problem);
}

static TachoDisk
measure_disk (const TachoKeeper *self)
{
  struct statvfs disk;

  if (fstatvfs (self->folder_fd, &disk) < 0)
    return (TachoDisk){ 0 };
  return (TachoDisk){ disk.f_blocks * disk.f_frsize, disk.f_bavail * disk.f_frsize };
}

/* Seals those of a daemon that died, and those whose renaming failed, as on a full disk. Otherwise
 * they would never be removed. */
static GArray *
list_after_sealing (const TachoKeeper *self, GError **error)
{
  const char *folder = self->settings->history_dir;
  g_autoptr (GArray) segments = tacho_segment_list (folder, error);
  gboolean any = FALSE;

  for (guint i = 0; segments != NULL && i < segments->len; i++)
    {
      const TachoSegment *segment = &g_array_index (segments, TachoSegment, i);

      if (!segment->sealed && (self->segment_fd < 0 || segment->serial != self->segment_serial))
        {
          tacho_segment_seal (folder, segment->serial);
          any = TRUE;
        }
    }
  return any ? tacho_segment_list (folder, error) : g_steal_pointer (&segments);
}

static void
prune (TachoKeeper *self)
{
  const char *folder = self->settings->history_dir;
  g_autoptr (GArray) segments = list_after_sealing (self, NULL);
  g_autoptr (GArray) doomed = NULL;
  g_autoptr (GError) error = NULL;
  gboolean was_short = self->retention.ceiling_bytes > 0;

  self->next_prune_ns = tacho_monotonic_ns () + PRUNE_INTERVAL_NS;
  if (segments == NULL)
    return;
  if (segments->len > 0)
    self->serial =
        MAX (self->serial, g_array_index (segments, TachoSegment, segments->len - 1).serial);

  /* An administrator who lowers MaxAge wants the past gone now, not in an hour. */
  if (self->is_max_age_lowered)
    tacho_retention_believe_clock (&self->retention);
  self->is_max_age_lowered = FALSE;
  doomed = tacho_retention_update (
      &self->retention, self->settings, segments, measure_disk (self),
      tacho_retention_get_time (&self->retention, tacho_monotonic_ns (), tacho_wall_offset_ns ()));
  tacho_quota_set_limits (self->quota, (TachoQuotaLimits){ self->retention.budget_bytes,
                                                           self->retention.used_bytes,
                                                           self->settings->max_user_percent });
  for (guint i = 0; i < doomed->len; i++)
    tacho_segment_remove (folder, &g_array_index (doomed, TachoSegment, i),
                          error == NULL ? &error : NULL);
  if (error != NULL)
    tacho_systemd_log (LOG_WARNING, "%s", error->message);
  if (self->retention.ceiling_bytes > 0 && !was_short)
    tacho_systemd_log (
        LOG_WARNING, "%s has less free space than KeepFree, so the history stops growing", folder);
}

static gboolean
open_folder (TachoKeeper *self, GError **error)
{
  const char *folder = self->settings->history_dir;
  g_autoptr (GArray) segments = NULL;
  tacho_autofd int fd = -1;

  if (g_mkdir_with_parents (folder, 0700) < 0 ||
      (fd = open (folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
    return tacho_fail_errno (error, errno, "cannot use %s", folder);
  if (flock (fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
    return tacho_fail (error, TACHO_ERROR_FAILED, "another tachod keeps its history in %s", folder);
  segments = list_after_sealing (self, error);
  if (segments == NULL)
    return FALSE;
  self->folder_fd = g_steal_fd (&fd);
  self->n_saved_unwritten = tacho_segment_load_unwritten (self->folder_fd);
  self->n_unwritten = MAX (self->n_unwritten, self->n_saved_unwritten);
  tacho_retention_start (&self->retention, segments, tacho_monotonic_ns (),
                         tacho_wall_offset_ns ());
  prune (self);
  return TRUE;
}

static gboolean
check_room (const TachoKeeper *self, GError **error)
{
  TachoDisk disk = measure_disk (self);

  return disk.total_bytes == 0 || disk.free_bytes >= MIN_FREE_BYTES ||
         tacho_fail_errno (error, ENOSPC, "cannot write in %s", self->settings->history_dir);
}

static void
seal_segment (TachoKeeper *self)
{
  if (self->segment_fd >= 0)
    tacho_segment_seal (self->settings->history_dir, self->segment_serial);
  tacho_close (&self->segment_fd);
}

/* On a full disk it samples too, in order to count what is lost. A recording starts only on a file
 * that it can write, but may then move on to any. */
static gboolean
start_without_room (TachoKeeper *self, int fd, GError **error)
{
  tacho_autofd int nowhere = open ("/dev/null", O_WRONLY | O_CLOEXEC);

  if (!tacho_recording_start (self->recording, nowhere, error))
    return FALSE;
  tacho_recording_rotate (self->recording, fd, NULL);
  return TRUE;
}

/* The recording moves to the new segment even if it cannot write there, and then says so itself. */
static gboolean
begin_segment (TachoKeeper *self, gboolean has_room, GError **error)
{
  int fd = tacho_segment_create (self->settings->history_dir, self->serial + 1, error);
  gboolean ok;

  if (fd < 0)
    return FALSE;
  if (self->segment_fd >= 0)
    ok = tacho_recording_rotate (self->recording, fd, error);
  else if (has_room)
    ok = tacho_recording_start (self->recording, fd, error);
  else
    ok = start_without_room (self, fd, error);
  seal_segment (self);
  self->segment_fd = fd;
  self->segment_serial = ++self->serial;
  self->segment_start_ns = tacho_monotonic_ns ();
  self->next_prune_ns = 0;
  return ok;
}

static TachoCounters
count_all (const TachoKeeper *self)
{
  TachoCounters sum = self->recording != NULL ? tacho_recording_get_counters (self->recording)
                                              : (TachoCounters){ 0 };

  sum.samples += self->earlier.samples;
  sum.lost += self->earlier.lost;
  sum.truncated += self->earlier.truncated;
  return sum;
}

static guint64
count_unwritten (const TachoKeeper *self)
{
  g_autoptr (GError) write_error =
      self->recording != NULL ? tacho_recording_dup_write_error (self->recording) : NULL;

  return self->n_unwritten + (write_error != NULL ? count_all (self).unwritten : 0);
}

static void
save_unwritten (TachoKeeper *self)
{
  guint64 count = count_unwritten (self);

  if (self->folder_fd >= 0 && count != self->n_saved_unwritten)
    tacho_segment_save_unwritten (self->folder_fd, self->n_saved_unwritten = count);
}

static void
end_recording (TachoKeeper *self)
{
  if (self->segment_fd >= 0)
    {
      tacho_recording_stop (self->recording);
      tacho_recording_wait (self->recording, NULL);
    }
  self->n_unwritten = count_unwritten (self);
  self->earlier = count_all (self);
  g_clear_pointer (&self->recording, tacho_recording_free);
  seal_segment (self);
}

static gboolean
begin_recording (TachoKeeper *self, GError **error)
{
  const TachoSettings *settings = self->settings;
  g_autofree char *cgroup_dir = NULL;
  gboolean has_room = check_room (self, NULL);
  g_autofree char *description = settings->history_cgroup != NULL
                                     ? g_strconcat ("cgroup ", settings->history_cgroup, NULL)
                                     : g_strdup ("the whole machine");
  TachoRecordingOptions options = {
    .sampler = { .target.kind = TACHO_TARGET_ALL,
                 .frequency = settings->history_frequency,
                 .wall = settings->history_waits,
                 .always_on = TRUE },
    .pipeline = { .worker.hidden_dir = settings->history_dir,
                  .samples_only = TRUE,
                  .always_on = TRUE,
                  .quota = self->quota,
                  .n_unwritten = has_room ? self->n_unwritten : 0 },
    .description = description,
    .flush_ms = FLUSH_MS,
    .survive_write_errors = TRUE,
  };

  if (settings->history_cgroup != NULL)
    {
      cgroup_dir = tacho_cgroup_find (settings->history_cgroup, error);
      if (cgroup_dir == NULL)
        return FALSE;
      options.sampler.target =
          (TachoTarget){ .kind = TACHO_TARGET_CGROUP, .cgroup_dir = cgroup_dir };
    }
  self->recording = tacho_recording_new (&options, error);
  if (self->recording == NULL || !begin_segment (self, has_room, error))
    return FALSE;
  self->n_unwritten -= options.pipeline.n_unwritten;
  tacho_systemd_log (LOG_INFO, "keeping the history of %s in %s, at %u Hz with the %s sampler",
                     description, settings->history_dir, settings->history_frequency,
                     tacho_recording_get_sampler_info (self->recording)->sampler);
  return TRUE;
}

/* Whatever keeps the sampler from opening may last, so the tries grow rarer. */
static void
try_to_begin (TachoKeeper *self)
{
  g_autoptr (GError) error = NULL;

  if (tacho_monotonic_ns () < self->next_start_ns)
    return;
  if ((self->folder_fd >= 0 || open_folder (self, &error)) && !begin_recording (self, &error))
    {
      end_recording (self);
      self->retry_ns = MIN (self->retry_ns * 2 + TACHO_NS_PER_SECOND / 2, MAX_RETRY_NS);
      self->next_start_ns = tacho_monotonic_ns () + self->retry_ns;
    }
  else if (error == NULL)
    {
      self->retry_ns = 0;
      check_room (self, &error);
    }
  set_problem (self, error);
}

static gboolean
check_sampling (TachoKeeper *self, GError **error)
{
  struct pollfd done = { .fd = tacho_recording_get_done_fd (self->recording), .events = POLLIN };

  if (poll (&done, 1, 0) > 0)
    return tacho_recording_wait (self->recording, error) &&
           tacho_fail (error, TACHO_ERROR_FAILED, "sampling has ended");
  return TRUE;
}

static gboolean
is_segment_due (const TachoKeeper *self)
{
  struct stat status;

  return fstat (self->segment_fd, &status) < 0 || status.st_nlink == 0 ||
         (guint64) status.st_size >= self->retention.segment_bytes ||
         tacho_monotonic_ns () - self->segment_start_ns >= self->retention.segment_ns;
}

static void
keep_going (TachoKeeper *self)
{
  g_autoptr (GError) write_error = tacho_recording_dup_write_error (self->recording);
  g_autoptr (GError) error = NULL;

  if (!check_sampling (self, &error))
    end_recording (self);
  else if ((write_error != NULL || self->n_unwritten > 0 || is_segment_due (self)) &&
           check_room (self, &error))
    {
      if (write_error != NULL && self->problem == NULL)
        set_problem (self, write_error);

      /* Only a new recording can take over the loss of an earlier one. */
      if (self->n_unwritten > 0)
        end_recording (self);
      else
        begin_segment (self, TRUE, &error);
    }
  set_problem (self, error);
}

static void
close_folder (TachoKeeper *self)
{
  end_recording (self);
  save_unwritten (self);
  tacho_close (&self->folder_fd);
}

static void
take_settings (TachoKeeper *self, TachoSettings *settings)
{
  g_autoptr (TachoSettings) old = self->settings;

  if (old != NULL &&
      (old->history != settings->history || old->history_frequency != settings->history_frequency ||
       old->history_waits != settings->history_waits ||
       g_strcmp0 (old->history_dir, settings->history_dir) != 0 ||
       g_strcmp0 (old->history_cgroup, settings->history_cgroup) != 0))
    close_folder (self);
  self->is_max_age_lowered |= old != NULL && settings->max_age_ns < old->max_age_ns;
  self->settings = tacho_settings_ref (settings);
  self->next_prune_ns = self->next_start_ns = 0;
}

static gboolean
is_folder_replaced (const TachoKeeper *self)
{
  struct stat held;
  struct stat named;

  return self->folder_fd >= 0 && fstat (self->folder_fd, &held) == 0 &&
         (stat (self->settings->history_dir, &named) < 0 || named.st_ino != held.st_ino);
}

guint
tacho_keeper_tend (TachoKeeper *self, TachoSettings *settings)
{
  if (settings != self->settings)
    take_settings (self, settings);
  if (!settings->history)
    {
      g_clear_pointer (&self->problem, g_free);
      return G_MAXINT;
    }
  if (is_folder_replaced (self))
    close_folder (self);
  if (self->recording != NULL)
    keep_going (self);
  if (self->recording == NULL)
    try_to_begin (self);
  if (self->folder_fd >= 0 && tacho_monotonic_ns () >= self->next_prune_ns)
    prune (self);
  save_unwritten (self);
  return self->problem != NULL || self->retention.segment_bytes < SMALL_SEGMENT_BYTES ||
                 self->retention.segment_ns < CALM_TICK_MS * TACHO_NS_PER_MS
             ? QUICK_TICK_MS
             : CALM_TICK_MS;
}

void
tacho_keeper_flush (TachoKeeper *self)
{
  if (self->recording != NULL)
    tacho_recording_flush (self->recording, NULL);
}

TachoKeeperState
tacho_keeper_get_state (TachoKeeper *self)
{
  TachoKeeperState state = { count_all (self), NULL, self->problem };

  state.counters.lost += count_unwritten (self);
  if (self->recording != NULL)
    state.sampler = g_intern_string (tacho_recording_get_sampler_info (self->recording)->sampler);
  return state;
}

void
tacho_keeper_free (TachoKeeper *self)
{
  close_folder (self);
  g_clear_pointer (&self->settings, tacho_settings_unref);
  tacho_quota_free (self->quota);
  g_free (self->problem);
  g_free (self);
}
