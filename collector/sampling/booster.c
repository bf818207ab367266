/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/sampling/booster.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#define READER_PRIORITY 1
#define BOOSTER_PRIORITY 2

typedef struct
{
  pid_t tid;
  const TachoRing *ring;
  gsize late_size;
  gboolean is_boosted;
} Reader;

struct TachoBooster
{
  guint interval_ms;
  pthread_t thread;
  GMutex lock;
  GCond stopped;
  gboolean should_stop;
  GArray *readers;
};

/* Never twice in a row, so that no reader can keep a CPU to itself. */
static void
look_at (Reader *reader)
{
  gboolean boosts =
      !reader->is_boosted && tacho_ring_get_unread (reader->ring) >= reader->late_size;
  struct sched_param priority = { boosts ? READER_PRIORITY : 0 };

  /* A user whom only a resource limit allows real time may not clear the flag. */
  if (boosts)
    sched_setscheduler (reader->tid, SCHED_FIFO | SCHED_RESET_ON_FORK, &priority);
  else if (reader->is_boosted && sched_setscheduler (reader->tid, SCHED_OTHER, &priority) != 0)
    sched_setscheduler (reader->tid, SCHED_OTHER | SCHED_RESET_ON_FORK, &priority);
  reader->is_boosted = boosts;
}

static void *
run (void *data)
{
  TachoBooster *self = data;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  pthread_setname_np (pthread_self (), "tacho-booster");
  while (!self->should_stop)
    {
      for (guint i = 0; i < self->readers->len; i++)
        look_at (&g_array_index (self->readers, Reader, i));
      g_cond_wait_until (&self->stopped, &self->lock,
                         g_get_monotonic_time () + self->interval_ms * G_TIME_SPAN_MILLISECOND);
    }
  return NULL;
}

TachoBooster *
tacho_booster_new (guint interval_ms)
{
  TachoBooster *self = g_new0 (TachoBooster, 1);
  pthread_attr_t attributes;

  self->interval_ms = interval_ms;
  self->readers = g_array_new (FALSE, FALSE, sizeof (Reader));
  pthread_attr_init (&attributes);
  pthread_attr_setinheritsched (&attributes, PTHREAD_EXPLICIT_SCHED);
  pthread_attr_setschedpolicy (&attributes, SCHED_FIFO);
  pthread_attr_setschedparam (&attributes, &(struct sched_param){ BOOSTER_PRIORITY });
  if (pthread_create (&self->thread, &attributes, run, self) != 0)
    {
      g_array_unref (self->readers);
      g_clear_pointer (&self, g_free);
    }
  pthread_attr_destroy (&attributes);
  return self;
}

void
tacho_booster_free (TachoBooster *self)
{
  if (self == NULL)
    return;
  g_mutex_lock (&self->lock);
  self->should_stop = TRUE;
  g_cond_signal (&self->stopped);
  g_mutex_unlock (&self->lock);
  pthread_join (self->thread, NULL);
  g_array_unref (self->readers);
  g_free (self);
}

void
tacho_booster_join (TachoBooster *self, const TachoRing *ring, gsize late_size)
{
  if (self == NULL)
    return;
  g_mutex_lock (&self->lock);
  g_array_append_vals (self->readers, &(Reader){ gettid (), ring, late_size, FALSE }, 1);
  g_mutex_unlock (&self->lock);
}

void
tacho_booster_leave (TachoBooster *self)
{
  pid_t tid = gettid ();

  if (self == NULL)
    return;
  g_mutex_lock (&self->lock);
  for (guint i = self->readers->len; i-- > 0;)
    if (g_array_index (self->readers, Reader, i).tid == tid)
      g_array_remove_index_fast (self->readers, i);
  g_mutex_unlock (&self->lock);
}
