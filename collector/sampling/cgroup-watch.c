/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/sampling/cgroup-watch.h"
#include "base/error.h"
#include "base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

struct TachoCgroupWatch
{
  char *folder;
  int cgroup_fd;
  ino_t id;
  int inotify_fd;
};

/* A slice can go with its last unit, so this watches the nearest folder that exists. */
static void
watch_parent (TachoCgroupWatch *self)
{
  g_autofree char *path = g_strdup (self->folder);

  for (char *slash; (slash = strrchr (path, '/')) != NULL && slash != path;)
    {
      *slash = '\0';
      inotify_add_watch (self->inotify_fd, path, IN_CREATE | IN_ONLYDIR);
      if (faccessat (AT_FDCWD, path, F_OK, 0) == 0)
        return;
    }
}

gboolean
tacho_cgroup_watch_renew (TachoCgroupWatch *self)
{
  char events[sizeof (struct inotify_event) + NAME_MAX + 1];
  struct stat status;

  while (read (self->inotify_fd, events, sizeof events) > 0)
    continue;
  if (self->cgroup_fd >= 0 && stat (self->folder, &status) == 0 && status.st_ino == self->id)
    return FALSE;
  watch_parent (self);
  tacho_close (&self->cgroup_fd);
  self->cgroup_fd = open (self->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (self->cgroup_fd < 0 || fstat (self->cgroup_fd, &status) < 0)
    return FALSE;
  self->id = status.st_ino;
  return TRUE;
}

TachoCgroupWatch *
tacho_cgroup_watch_new (const char *folder, GError **error)
{
  TachoCgroupWatch *self = g_new0 (TachoCgroupWatch, 1);

  self->folder = g_strdup (folder);
  self->cgroup_fd = -1;
  self->inotify_fd = inotify_init1 (IN_CLOEXEC | IN_NONBLOCK);
  if (tacho_cgroup_watch_renew (self))
    return self;
  tacho_fail_errno (error, errno, "cannot open the cgroup %s", folder);
  tacho_cgroup_watch_free (self);
  return NULL;
}

void
tacho_cgroup_watch_free (TachoCgroupWatch *self)
{
  tacho_close (&self->cgroup_fd);
  tacho_close (&self->inotify_fd);
  g_free (self->folder);
  g_free (self);
}

int
tacho_cgroup_watch_get_wake_fd (const TachoCgroupWatch *self)
{
  return self->inotify_fd;
}

int
tacho_cgroup_watch_get_cgroup_fd (const TachoCgroupWatch *self)
{
  return self->cgroup_fd;
}

guint64
tacho_cgroup_watch_read_cpu_ns (const TachoCgroupWatch *self)
{
  static const char label[] = "usage_usec ";
  tacho_autofd int fd = openat (self->cgroup_fd, "cpu.stat", O_RDONLY | O_CLOEXEC);
  char text[64] = "";

  if (tacho_pread_all (fd, text, sizeof text - 1, 0) < 0 || !g_str_has_prefix (text, label))
    return 0;
  return g_ascii_strtoull (text + strlen (label), NULL, 10) * 1000;
}
