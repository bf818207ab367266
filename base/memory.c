/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/memory.h"

#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static guint64
find_cgroup_limit (void)
{
  g_autofree char *text = NULL;
  guint64 least = G_MAXUINT64, limit;
  char *path;

  /* The line of cgroup v2 is the last. */
  if (!g_file_get_contents ("/proc/self/cgroup", &text, NULL, NULL) ||
      (path = strstr (g_strchomp (text), "0::/")) == NULL)
    return least;
  path += strlen ("0::");
  for (char *end = path + strlen (path); end != NULL; end = strrchr (path, '/'))
    {
      g_autofree char *file = NULL;
      g_autofree char *value = NULL;

      *end = '\0';
      file = g_strconcat ("/sys/fs/cgroup", path, "/memory.max", NULL);
      if (g_file_get_contents (file, &value, NULL, NULL) &&
          g_ascii_string_to_unsigned (g_strchomp (value), 10, 0, G_MAXUINT64, &limit, NULL))
        least = MIN (least, limit);
    }
  return least;
}

guint64
tacho_find_memory_limit (void)
{
  guint64 machine = (guint64) sysconf (_SC_PHYS_PAGES) * (guint64) sysconf (_SC_PAGESIZE);
  guint64 cgroup = find_cgroup_limit ();
  struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };

  getrlimit (RLIMIT_RSS, &limit);
  return MIN (MIN (machine, cgroup), limit.rlim_cur);
}
