/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/system/relatives.h"

#include "base/map.h"
#include "collector/system/proc.h"

#include <unistd.h>

/* The first thread of a process may have ended while others go on. */
static gboolean
is_alive (gint32 pid, const TachoProcStat *stat)
{
  return pid != getpid () && (!stat->is_exiting || stat->n_threads > 1);
}

GArray *
tacho_relatives_find_named (const char *comm)
{
  g_autoptr (GArray) all = tacho_proc_list_pids ();
  GArray *found = g_array_new (FALSE, FALSE, sizeof (gint32));

  for (guint i = 0; i < all->len; i++)
    {
      gint32 pid = g_array_index (all, gint32, i);
      g_autofree char *own = tacho_proc_dup_comm (pid);
      TachoProcStat stat;

      if (g_strcmp0 (own, comm) == 0 && tacho_proc_read_stat (pid, &stat) && is_alive (pid, &stat))
        g_array_append_val (found, pid);
    }
  return found;
}

/* Not all kernels list a process's children, so this reads every process's parent. */
GArray *
tacho_relatives_find_descendants (const gint32 *pids, guint n_pids)
{
  g_autoptr (GArray) all = tacho_proc_list_pids ();
  g_autofree gint32 *parents = g_new0 (gint32, all->len);
  GArray *found = g_array_new (FALSE, FALSE, sizeof (gint32));
  g_auto (TachoMap) family = { 0 };
  guint n_known;

  for (guint i = 0; i < n_pids; i++)
    {
      TachoProcStatus status = { .pid = pids[i] };

      /* What the user gave as a pid may be any thread. */
      tacho_proc_read_status (pids[i], &status);
      tacho_map_set (&family, (guint32) status.pid, TRUE);
    }
  for (guint i = 0; i < all->len; i++)
    {
      gint32 pid = g_array_index (all, gint32, i);
      TachoProcStat stat;

      if (tacho_proc_read_stat (pid, &stat) && is_alive (pid, &stat))
        parents[i] = stat.parent_pid;
    }

  /* Once pids have wrapped around, a child can come before its parent. */
  do
    {
      n_known = found->len;
      for (guint i = 0; i < all->len; i++)
        {
          gint32 pid = g_array_index (all, gint32, i);

          if (tacho_map_get (&family, (guint32) parents[i]) &&
              !tacho_map_get (&family, (guint32) pid))
            {
              tacho_map_set (&family, (guint32) pid, TRUE);
              g_array_append_val (found, pid);
            }
        }
    }
  while (found->len > n_known);
  return found;
}
