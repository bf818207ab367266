/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/history/history.h"

#include "base/text.h"
#include "base/threads.h"
#include "daemon/history/keeper.h"
#include "daemon/history/segment.h"

#define SYNC_TIMEOUT_US (5 * G_USEC_PER_SEC)

/* Every flush costs a chunk, and anyone may ask for one. */
#define MIN_SYNC_INTERVAL_US (100 * 1000)

struct TachoHistory
{
  GThread *thread;

  GMutex lock; /* for all below */
  GCond changed;
  TachoSettings *settings;
  gboolean stopping;
  guint64 syncs_asked;
  guint64 syncs_done;
  guint64 pulse; /* the sync that the last check asked for */
  TachoCounters counters;
  const char *sampler;
  char *problem;
};

TachoHistory *
tacho_history_new (TachoSettings *settings)
{
  TachoHistory *self = g_new0 (TachoHistory, 1);

  g_mutex_init (&self->lock);
  g_cond_init (&self->changed);
  self->settings = tacho_settings_ref (settings);
  return self;
}

void
tacho_history_free (TachoHistory *self)
{
  tacho_history_join (self);
  tacho_settings_unref (self->settings);
  g_cond_clear (&self->changed);
  g_mutex_clear (&self->lock);
  g_free (self->problem);
  g_free (self);
}

/* Called with the lock, which it gives up while it works. Returns when the next round is due. */
static gint64
do_round (TachoHistory *self, TachoKeeper *keeper, TachoSettings *settings)
{
  guint64 asked = self->syncs_asked;
  gboolean flush = asked > self->syncs_done;
  TachoKeeperState state;
  guint pause_ms;

  g_mutex_unlock (&self->lock);
  if (flush)
    tacho_keeper_flush (keeper);
  pause_ms = tacho_keeper_tend (keeper, settings);
  state = tacho_keeper_get_state (keeper);
  g_mutex_lock (&self->lock);

  self->counters = state.counters;
  self->sampler = state.sampler;
  g_free (self->problem);
  self->problem = state.problem != NULL ? tacho_text (state.problem) : NULL;
  self->syncs_done = asked;
  g_cond_broadcast (&self->changed);
  return g_get_monotonic_time () + (gint64) pause_ms * 1000;
}

static gpointer
run (gpointer data)
{
  TachoHistory *self = data;
  g_autoptr (TachoKeeper) keeper = tacho_keeper_new ();
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  while (!self->stopping)
    {
      g_autoptr (TachoSettings) settings = tacho_settings_ref (self->settings);
      gint64 earliest_us = g_get_monotonic_time () + MIN_SYNC_INTERVAL_US;
      gint64 due_us = do_round (self, keeper, settings);

      while (!self->stopping && self->settings == settings &&
             g_cond_wait_until (&self->changed, &self->lock,
                                self->syncs_asked > self->syncs_done ? earliest_us : due_us))
        ;
    }
  return NULL;
}

static guint64
ask_for_sync (TachoHistory *self)
{
  g_cond_broadcast (&self->changed);
  return ++self->syncs_asked;
}

gboolean
tacho_history_start (TachoHistory *self, GError **error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  guint64 ticket = ask_for_sync (self);

  self->thread = tacho_thread_new ("history", run, self, error);
  while (self->thread != NULL && self->syncs_done < ticket)
    g_cond_wait (&self->changed, &self->lock);
  return self->thread != NULL;
}

void
tacho_history_stop (TachoHistory *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  self->stopping = TRUE;
  g_cond_broadcast (&self->changed);
}

void
tacho_history_join (TachoHistory *self)
{
  tacho_history_stop (self);
  g_clear_pointer (&self->thread, g_thread_join);
}

void
tacho_history_set_settings (TachoHistory *self, TachoSettings *settings)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  tacho_settings_unref (self->settings);
  self->settings = tacho_settings_ref (settings);
  g_cond_broadcast (&self->changed);
}

gboolean
tacho_history_check_pulse (TachoHistory *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  if (self->syncs_done < self->pulse)
    return FALSE;
  self->pulse = ask_for_sync (self);
  return TRUE;
}

void
tacho_history_sync (TachoHistory *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  gint64 deadline_us = g_get_monotonic_time () + SYNC_TIMEOUT_US;
  guint64 ticket = ask_for_sync (self);

  while (self->syncs_done < ticket && !self->stopping &&
         g_cond_wait_until (&self->changed, &self->lock, deadline_us))
    ;
}

char *
tacho_history_dup_problem (TachoHistory *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  return g_strdup (self->problem);
}

static void
add_path (GVariantDict *status, const char *key, const char *path)
{
  if (path != NULL)
    g_variant_dict_insert_value (status, key, g_variant_new_take_string (tacho_text (path)));
}

static void
describe_disk (const TachoSettings *settings, GVariantDict *status)
{
  g_autoptr (GArray) segments = tacho_segment_list (settings->history_dir, NULL);
  guint count = segments != NULL ? segments->len : 0;
  gint64 oldest_ns = G_MAXINT64;
  guint64 bytes = 0;

  for (guint i = 0; i < count; i++)
    {
      const TachoSegment *segment = &g_array_index (segments, TachoSegment, i);

      bytes += segment->disk_bytes;
      if (segment->sealed)
        oldest_ns = MIN (oldest_ns, segment->extent.first_ns);
    }
  add_path (status, "history-dir", settings->history_dir);
  add_path (status, "history-cgroup", settings->history_cgroup);
  g_variant_dict_insert (status, "frequency", "u", settings->history_frequency);
  g_variant_dict_insert (status, "max-bytes", "t", settings->max_size);
  g_variant_dict_insert (status, "max-age-usec", "t", (guint64) settings->max_age_ns / 1000);
  g_variant_dict_insert (status, "segments", "u", count);
  g_variant_dict_insert (status, "disk-bytes", "t", bytes);
  if (oldest_ns != G_MAXINT64)
    g_variant_dict_insert (status, "oldest-usec", "t", (guint64) oldest_ns / 1000);
}

void
tacho_history_describe (TachoHistory *self, GVariantDict *status)
{
  g_autoptr (TachoSettings) settings = NULL;
  const char *state;

  tacho_history_sync (self);
  g_mutex_lock (&self->lock);
  settings = tacho_settings_ref (self->settings);
  state = self->problem != NULL ? "interrupted" : "recording";
  g_variant_dict_insert (status, "history", "s", settings->history ? state : "off");
  if (self->problem != NULL)
    g_variant_dict_insert (status, "problem", "s", self->problem);
  if (self->sampler != NULL)
    g_variant_dict_insert (status, "sampler", "s", self->sampler);
  g_variant_dict_insert (status, "samples", "t", self->counters.samples);
  g_variant_dict_insert (status, "lost", "t", self->counters.lost);
  g_variant_dict_insert (status, "truncated", "t", self->counters.truncated);
  g_mutex_unlock (&self->lock);

  if (settings->history)
    describe_disk (settings, status);
}
