/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "../spin.h"

#include <pthread.h>

void goBack (int depth);

static KEEP void
c_after_callback (void)
{
  spin_ms (10 * PATIENCE);
}

KEEP void
c_outer (int depth)
{
  goBack (depth);
  c_after_callback ();
  NO_TAIL_CALL ();
}

static KEEP void *
c_thread (void *unused)
{
  goBack (0);
  return unused;
}

void
c_start_thread (void)
{
  pthread_t thread;

  pthread_create (&thread, NULL, c_thread, NULL);
  pthread_join (thread, NULL);
}
