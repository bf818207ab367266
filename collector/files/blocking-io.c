/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/files/blocking-io.h"

#include "base/io.h"

#include <sys/eventfd.h>

#define MAX_THREADS 16
#define MAX_WAITING 16384
#define STUCK_US (1000 * G_TIME_SPAN_MILLISECOND)
#define CHECK_US (50 * G_TIME_SPAN_MILLISECOND)

typedef struct Queue Queue;

typedef struct
{
  guint64 ticket;
  Queue *queue;
  void (*func) (gpointer);
  gpointer data;
  gboolean is_awaited;
} Operation;

/* The operations of one key. The first is the one that runs. */
struct Queue
{
  guint64 key;
  GQueue operations;
  gint64 started_us; /* 0 while no thread serves it */
};

struct TachoBlockingIo
{
  GMutex lock;
  GCond work;
  GCond done;
  GPtrArray *queues;
  GHashTable *by_ticket;
  guint64 last_ticket;
  GPtrArray *threads;
  guint n_running; /* threads that have not left */
  gboolean closing;
  int done_fd;
};

TachoBlockingIo *
tacho_blocking_io_new (void)
{
  TachoBlockingIo *self = g_atomic_rc_box_new0 (TachoBlockingIo);

  g_mutex_init (&self->lock);
  g_cond_init (&self->work);
  g_cond_init (&self->done);
  self->queues = g_ptr_array_new_with_free_func (g_free);
  self->by_ticket = g_hash_table_new (g_int64_hash, g_int64_equal);
  self->threads = g_ptr_array_new ();
  self->done_fd = eventfd (0, EFD_CLOEXEC | EFD_NONBLOCK);
  return self;
}

static void
clear (gpointer data)
{
  TachoBlockingIo *self = data;

  g_mutex_clear (&self->lock);
  g_cond_clear (&self->work);
  g_cond_clear (&self->done);
  g_ptr_array_unref (self->queues);
  g_hash_table_unref (self->by_ticket);
  g_ptr_array_unref (self->threads);
  tacho_close (&self->done_fd);
}

static void
serve_queue (TachoBlockingIo *self, Queue *queue)
{
  for (Operation *operation; (operation = g_queue_peek_head (&queue->operations)) != NULL;)
    {
      queue->started_us = g_get_monotonic_time ();
      g_mutex_unlock (&self->lock);
      operation->func (operation->data);
      g_mutex_lock (&self->lock);
      g_hash_table_remove (self->by_ticket, &operation->ticket);
      if (operation->is_awaited)
        eventfd_write (self->done_fd, 1);
      g_free (g_queue_pop_head (&queue->operations));
    }
  g_ptr_array_remove (self->queues, queue);
}

static Queue *
find_unserved (TachoBlockingIo *self)
{
  for (guint i = 0; i < self->queues->len; i++)
    if (((Queue *) self->queues->pdata[i])->started_us == 0)
      return self->queues->pdata[i];
  return NULL;
}

static gpointer
run_thread (gpointer data)
{
  TachoBlockingIo *self = data;
  Queue *queue;

  g_mutex_lock (&self->lock);
  while ((queue = find_unserved (self)) != NULL || !self->closing)
    if (queue != NULL)
      serve_queue (self, queue);
    else
      g_cond_wait (&self->work, &self->lock);
  self->n_running--;
  g_cond_broadcast (&self->done);
  g_mutex_unlock (&self->lock);
  g_atomic_rc_box_release_full (self, clear);
  return NULL;
}

static void
start_thread (TachoBlockingIo *self)
{
  GThread *thread =
      g_thread_try_new ("tacho-files", run_thread, g_atomic_rc_box_acquire (self), NULL);

  if (thread == NULL)
    {
      g_atomic_rc_box_release (self);
      return;
    }
  g_ptr_array_add (self->threads, thread);
  self->n_running++;
}

static Queue *
ensure_queue (TachoBlockingIo *self, guint64 key)
{
  Queue *queue;

  for (guint i = 0; i < self->queues->len; i++)
    if (((Queue *) self->queues->pdata[i])->key == key)
      return self->queues->pdata[i];
  if (self->n_running < MIN (self->queues->len + 1, MAX_THREADS))
    start_thread (self);
  if (self->n_running == 0)
    return NULL;
  queue = g_new0 (Queue, 1);
  queue->key = key;
  g_ptr_array_add (self->queues, queue);
  g_cond_signal (&self->work);
  return queue;
}

guint64
tacho_blocking_io_add (TachoBlockingIo *self, guint64 key, void (*func) (gpointer), gpointer data)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  Queue *queue = ensure_queue (self, key);
  Operation *operation;

  if (queue == NULL || queue->operations.length >= MAX_WAITING)
    return 0;
  operation = g_new (Operation, 1);
  *operation = (Operation){ ++self->last_ticket, queue, func, data, FALSE };
  g_queue_push_tail (&queue->operations, operation);
  g_hash_table_insert (self->by_ticket, &operation->ticket, operation);
  return operation->ticket;
}

static guint
count_stuck (TachoBlockingIo *self, const Queue *only, gint64 patience_us)
{
  guint count = 0;

  for (guint i = 0; i < self->queues->len; i++)
    {
      const Queue *queue = self->queues->pdata[i];

      count += (only == NULL || queue == only) && queue->started_us != 0 &&
               g_get_monotonic_time () - queue->started_us > patience_us;
    }
  return count;
}

TachoIoState
tacho_blocking_io_check (TachoBlockingIo *self, guint64 ticket)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  Operation *operation = g_hash_table_lookup (self->by_ticket, &ticket);

  if (operation == NULL)
    return TACHO_IO_DONE;
  if (count_stuck (self, operation->queue, STUCK_US) > 0 ||
      count_stuck (self, NULL, STUCK_US) == self->n_running)
    return TACHO_IO_STUCK;
  operation->is_awaited = TRUE;
  return TACHO_IO_PENDING;
}

int
tacho_blocking_io_get_fd (const TachoBlockingIo *self)
{
  return self->done_fd;
}

void
tacho_blocking_io_free (TachoBlockingIo *self)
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
  g_atomic_rc_box_release_full (self, clear);
}
