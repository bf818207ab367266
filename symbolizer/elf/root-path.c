/* SPDX-License-Identifier: GPL-2.0-or-later */
/* openat2 would do this, but seccomp cannot see its flags and so cannot let it pass. */
#include "symbolizer/elf/root-path.h"

#include "base/io.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_LINKS 40
#define MAX_DEPTH 64

/* The folders from the root down. Going up returns to one of them, wherever it has been moved. */
typedef struct
{
  int fds[MAX_DEPTH];
  guint depth;
} Trail;

static void
go_up_to (Trail *trail, guint depth)
{
  for (; trail->depth > depth; trail->depth--)
    tacho_close (&trail->fds[trail->depth]);
}

static int
open_regular (int folder_fd, const char *name, int flags)
{
  struct stat status;
  int fd;

  /* Opening a device can have effects. */
  if (fstatat (folder_fd, name, &status, 0) != 0 || !S_ISREG (status.st_mode))
    return -1;
  fd = openat (folder_fd, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | flags);
  if (fd >= 0 && (fstat (fd, &status) != 0 || !S_ISREG (status.st_mode)))
    tacho_close (&fd);
  return fd;
}

static int
walk (Trail *trail, GString *rest)
{
  char target[PATH_MAX];

  for (guint n_links = 0; n_links <= MAX_LINKS && rest->len > 0;)
    {
      gsize length = strcspn (rest->str, "/");
      g_autofree char *name = g_strndup (rest->str, length);
      int folder_fd = trail->fds[trail->depth], fd;
      gssize target_length;

      g_string_erase (rest, 0, (gssize) MAX (length, 1));
      if (length == 0 || g_str_equal (name, "."))
        continue;
      if (g_str_equal (name, ".."))
        go_up_to (trail, MAX (trail->depth, 1) - 1);
      else if ((target_length = readlinkat (folder_fd, name, target, sizeof target)) > 0)
        {
          g_string_prepend_len (rest, target, target_length);
          if (target[0] == '/')
            go_up_to (trail, 0);
          n_links++;
        }
      else if (rest->len == 0)
        return open_regular (folder_fd, name, O_NOFOLLOW);
      else if (trail->depth + 1 < MAX_DEPTH &&
               (fd = openat (folder_fd, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)) >= 0)
        trail->fds[++trail->depth] = fd;
      else
        break;
    }
  return -1;
}

int
tacho_open_below_root (int root_fd, const char *path)
{
  g_autoptr (GString) rest = NULL;
  Trail trail = { .fds = { root_fd } };
  int fd;

  if (root_fd < 0)
    return open_regular (AT_FDCWD, path, 0);
  if (strlen (path) >= PATH_MAX)
    return -1;
  rest = g_string_new (path);
  fd = walk (&trail, rest);
  go_up_to (&trail, 0);
  return fd;
}
