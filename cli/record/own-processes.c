/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/record/own-processes.h"

#include "collector/system/proc.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

typedef enum
{
  GONE,
  OWN,
  FOREIGN,
} Standing;

/* The kernel shows a process's mappings by the rule by which it lets that process be sampled. */
static Standing
find_standing (gint32 pid)
{
  gint32 tid = pid;
  g_autofree char *maps = NULL;
  TachoProcStatus status;

  /* This also covers another user's process that /proc hides. */
  if (kill (pid, 0) < 0)
    return errno == EPERM ? FOREIGN : GONE;
  maps = tacho_proc_dup_maps (pid, &tid);
  if (!tacho_proc_read_status (maps != NULL ? tid : pid, &status))
    return GONE;
  return maps != NULL && status.owner == geteuid () ? OWN : FOREIGN;
}

GArray *
tacho_own_processes_choose (const GArray *pids)
{
  GArray *own = g_array_new (FALSE, FALSE, sizeof (gint32));

  for (guint i = 0; i < pids->len; i++)
    if (find_standing (g_array_index (pids, gint32, i)) == OWN)
      g_array_append_val (own, g_array_index (pids, gint32, i));
  return own;
}

GArray *
tacho_own_processes_list (void)
{
  g_autoptr (GArray) pids = tacho_proc_list_pids ();

  return tacho_own_processes_choose (pids);
}

/* Returns whether all members of @folder are hers. */
static gboolean
add_members (GArray *pids, const char *folder)
{
  g_autofree char *path = g_build_filename (folder, "cgroup.procs", NULL);
  g_autofree char *text = NULL;
  g_autoptr (GError) error = NULL;
  char *rest;

  /* Reading also fails if the cgroup is gone, or is threaded and has its processes listed above. */
  if (!g_file_get_contents (path, &text, NULL, &error))
    return !g_error_matches (error, G_FILE_ERROR, G_FILE_ERROR_ACCES);
  rest = text;
  for (const char *line; (line = strsep (&rest, "\n")) != NULL && *line != '\0';)
    {
      gint32 pid = (gint32) g_ascii_strtoll (line, NULL, 10);

      /* A process of another pid namespace is listed as 0. */
      Standing standing = pid > 0 ? find_standing (pid) : FOREIGN;

      if (standing == FOREIGN)
        return FALSE;
      if (standing == OWN)
        g_array_append_val (pids, pid);
    }
  return TRUE;
}

GArray *
tacho_own_processes_list_cgroup (const char *cgroup_dir)
{
  g_autoptr (GArray) pids = g_array_new (FALSE, FALSE, sizeof (gint32));
  g_autoptr (GPtrArray) folders = g_ptr_array_new_with_free_func (g_free);

  g_ptr_array_add (folders, g_strdup (cgroup_dir));
  for (guint i = 0; i < folders->len; i++)
    {
      g_autoptr (GDir) dir = g_dir_open (folders->pdata[i], 0, NULL);

      if ((dir == NULL && g_file_test (folders->pdata[i], G_FILE_TEST_EXISTS)) ||
          !add_members (pids, folders->pdata[i]))
        return NULL;
      for (const char *name; dir != NULL && (name = g_dir_read_name (dir)) != NULL;)
        {
          g_autofree char *path = g_build_filename (folders->pdata[i], name, NULL);

          if (g_file_test (path, G_FILE_TEST_IS_DIR))
            g_ptr_array_add (folders, g_steal_pointer (&path));
        }
    }
  return pids->len > 0 ? g_steal_pointer (&pids) : NULL;
}
