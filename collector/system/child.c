/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/system/child.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>

void
tacho_reap_child (GPid pid)
{
  while (waitpid (pid, NULL, 0) < 0 && errno == EINTR)
    continue;
}

static gpointer
run_reaper (gpointer pid)
{
  tacho_reap_child (GPOINTER_TO_INT (pid));
  return NULL;
}

void
tacho_end_child (GPid pid)
{
  GThread *reaper;

  kill (pid, SIGKILL);
  reaper = g_thread_try_new ("tacho-reaper", run_reaper, GINT_TO_POINTER (pid), NULL);
  if (reaper != NULL)
    g_thread_unref (reaper);
}
