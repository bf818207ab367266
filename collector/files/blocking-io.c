/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/files/blocking-io.h"

#define MAX_THREADS 16
#define MAX_WAITING 16384
#define STUCK_US (1000 * G_TIME_SPAN_MILLISECOND)
#define CHECK_US (50 * G_TIME_SPAN_MILLISECOND)

typedef struct
{
  guint64 ticket;
  void (*func) (gpointer);
  gpointer data;
} Errand;

/* The errands of one key. The first is the one that runs. */
typedef struct
{
  guint64 key;
  GQueue errands;
  gint64 started_us; /* 0 while no thread serves it */
} Lane;

struct TachoErrands
{
  GMutex lock;
  GCond work;
  GCond done;
  GPtrArray *lanes;
  GHashTable *lane_by_ticket;
  guint64 last_ticket;
  GPtrArray *threads;
  guint n_running; /* threads that have not left */
  gboolean closing;
};

TachoErrands *
tacho_errands_new (void)
{
  TachoErrands *self = g_atomic_rc_box_new0 (TachoErrands);

  g_mutex_init (&self->lock);
  g_cond_init (&self->work);
  g_cond_init (&self->done);
  self->lanes = g_ptr_array_new_with_free_func (g_free);
  self->lane_by_ticket = g_hash_table_new (g_int64_hash, g_int64_equal);
  self->threads = g_ptr_array_new ();
  return self;
}

static void
errands_clear (gpointer data)
{
  TachoErrands *self = data;

  g_mutex_clear (&self->lock);
  g_cond_clear (&self->work);
  g_cond_clear (&self->done);
  g_ptr_array_unref (self->lanes);
  g_hash_table_unref (self->lane_by_ticket);
  g_ptr_array_unref (self->threads);
}

static void
serve_lane (TachoErrands *self, Lane *lane)
{
  for (Errand *errand; (errand = g_queue_peek_head (&lane->errands)) != NULL;)
    {
      lane->started_us = g_get_monotonic_time ();
      g_mutex_unlock (&self->lock);
      errand->func (errand->data);
      g_mutex_lock (&self->lock);
      g_hash_table_remove (self->lane_by_ticket, &errand->ticket);
      g_free (g_queue_pop_head (&lane->errands));
      g_cond_broadcast (&self->done);
    }
  g_ptr_array_remove (self->lanes, lane);
}

static Lane *
find_unserved (TachoErrands *self)
{
  for (guint i = 0; i < self->lanes->len; i++)
    if (((Lane *) self->lanes->pdata[i])->started_us == 0)
      return self->lanes->pdata[i];
  return NULL;
}

static gpointer
run_thread (gpointer data)
{
  TachoErrands *self = data;
  Lane *lane;

  g_mutex_lock (&self->lock);
  while ((lane = find_unserved (self)) != NULL || !self->closing)
    if (lane != NULL)
      serve_lane (self, lane);
    else
      g_cond_wait (&self->work, &self->lock);
  self->n_running--;
  g_cond_broadcast (&self->done);
  g_mutex_unlock (&self->lock);
  g_atomic_rc_box_release_full (self, errands_clear);
  return NULL;
}

static Lane *
ensure_lane (TachoErrands *self, guint64 key)
{
  Lane *lane;

  for (guint i = 0; i < self->lanes->len; i++)
    if (((Lane *) self->lanes->pdata[i])->key == key)
      return self->lanes->pdata[i];
  lane = g_new0 (Lane, 1);
  lane->key = key;
  g_ptr_array_add (self->lanes, lane);
  if (self->n_running < MIN (self->lanes->len, MAX_THREADS))
    {
      self->n_running++;
      g_ptr_array_add (self->threads,
                       g_thread_new ("tacho-files", run_thread, g_atomic_rc_box_acquire (self)));
    }
  else
    g_cond_signal (&self->work);
  return lane;
}

guint64
tacho_errands_add (TachoErrands *self, guint64 key, void (*func) (gpointer), gpointer data)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  Lane *lane = ensure_lane (self, key);
  Errand *errand;

  if (lane->errands.length >= MAX_WAITING)
    return 0;
  errand = g_new (Errand, 1);
  *errand = (Errand){ ++self->last_ticket, func, data };
  g_queue_push_tail (&lane->errands, errand);
  g_hash_table_insert (self->lane_by_ticket, &errand->ticket, lane);
  return errand->ticket;
}

static guint
count_stuck (TachoErrands *self, const Lane *only, gint64 patience_us)
{
  guint count = 0;

  for (guint i = 0; i < self->lanes->len; i++)
    {
      const Lane *lane = self->lanes->pdata[i];

      count += (only == NULL || lane == only) && lane->started_us != 0 &&
               g_get_monotonic_time () - lane->started_us > patience_us;
    }
  return count;
}

gboolean
tacho_errands_wait (TachoErrands *self, guint64 ticket)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  for (Lane *lane; (lane = g_hash_table_lookup (self->lane_by_ticket, &ticket)) != NULL;)
    {
      if (count_stuck (self, lane, STUCK_US) > 0 ||
          count_stuck (self, NULL, STUCK_US) == MAX_THREADS)
        return FALSE;
      g_cond_wait_until (&self->done, &self->lock, g_get_monotonic_time () + CHECK_US);
    }
  return TRUE;
}

void
tacho_errands_free (TachoErrands *self)
{
  gboolean all_left;

  g_mutex_lock (&self->lock);
  self->closing = TRUE;
  g_cond_broadcast (&self->work);
  while (self->n_running > count_stuck (self, NULL, STUCK_US))
    g_cond_wait_until (&self->done, &self->lock, g_get_monotonic_time () + CHECK_US);
  all_left = self->n_running == 0;
  g_mutex_unlock (&self->lock);

  for (guint i = 0; i < self->threads->len; i++)
    if (all_left)
      g_thread_join (self->threads->pdata[i]);
    else
      g_thread_unref (self->threads->pdata[i]);
  g_atomic_rc_box_release_full (self, errands_clear);
}
