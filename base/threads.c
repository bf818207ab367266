/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/threads.h"

#include "base/error.h"

/* gmain, gdbus and pool-spawner. One more allows for a thread that was joined, which the kernel
 * may still count for a moment. */
#define N_BUS_THREADS 4

GThread *
tacho_thread_new (const char *name, GThreadFunc func, gpointer data, GError **error)
{
  GThread *thread = g_thread_try_new (name, func, data, NULL);

  if (thread == NULL)
    tacho_fail (
        error, TACHO_ERROR_LIMIT,
        "cannot start a thread; raise the limit on tasks, such as 'ulimit -u' or TasksMax=");
  return thread;
}

static gpointer
wait_for_lock (gpointer lock)
{
  g_mutex_lock (lock);
  g_mutex_unlock (lock);
  return NULL;
}

gboolean
tacho_check_bus_threads (GError **error)
{
  static GMutex lock;
  GThread *threads[N_BUS_THREADS];
  guint count = 0;

  g_mutex_lock (&lock);
  while (count < N_BUS_THREADS &&
         (threads[count] = tacho_thread_new ("trial", wait_for_lock, &lock, error)) != NULL)
    count++;
  g_mutex_unlock (&lock);
  for (guint i = 0; i < count; i++)
    g_thread_join (threads[i]);
  return count == N_BUS_THREADS;
}
