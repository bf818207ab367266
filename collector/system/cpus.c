/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/system/cpus.h"

#include <sys/stat.h>
#include <unistd.h>

#define CPU_DIR "/sys/devices/system/cpu"
#define MAX_CPUS 8192

GArray *
tacho_cpus_parse (const char *list)
{
  GArray *cpus = g_array_new (FALSE, FALSE, sizeof (guint));

  while (g_ascii_isdigit (*list))
    {
      char *end;
      guint64 first = g_ascii_strtoull (list, &end, 10);
      guint64 last = *end == '-' ? g_ascii_strtoull (end + 1, &end, 10) : first;

      for (guint cpu = (guint) MIN (first, MAX_CPUS); cpu <= last && cpu < MAX_CPUS; cpu++)
        g_array_append_val (cpus, cpu);
      list = *end == ',' ? end + 1 : end;
    }
  return cpus;
}

GArray *
tacho_cpus_read (const char *path)
{
  g_autofree char *list = NULL;

  return tacho_cpus_parse (g_file_get_contents (path, &list, NULL, NULL) ? list : "");
}

GArray *
tacho_cpus_get (const char *state)
{
  g_autofree char *path = g_build_filename (CPU_DIR, state, NULL);
  GArray *cpus = tacho_cpus_read (path);

  /* A chroot may lack /sys. */
  if (cpus->len == 0)
    for (guint cpu = 0, count = (guint) MAX (sysconf (_SC_NPROCESSORS_CONF), 1); cpu < count; cpu++)
      g_array_append_val (cpus, cpu);
  return cpus;
}

/* The kernel removes this folder when the CPU goes down, for a suspend too, and gives the next one
 * a new inode. Reading an event's enabled time would wake an idle CPU, and says nothing for a
 * cgroup that does not run; uevents do not reach a private network namespace. */
guint64
tacho_cpu_get_incarnation (guint cpu)
{
  char path[64];
  struct stat status;

  g_snprintf (path, sizeof path, CPU_DIR "/cpu%u/topology", cpu);
  return stat (path, &status) == 0 ? status.st_ino : 0;
}

gboolean
tacho_cpu_is_online (guint cpu)
{
  g_autoptr (GArray) online = tacho_cpus_get ("online");

  for (guint i = 0; i < online->len; i++)
    if (g_array_index (online, guint, i) == cpu)
      return TRUE;
  return FALSE;
}
