/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/io.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

void
tacho_close (int *fd)
{
  int saved = errno;

  if (*fd >= 0)
    close (*fd);
  *fd = -1;
  errno = saved;
}

int
tacho_dup (int fd)
{
  return fd >= 0 ? fcntl (fd, F_DUPFD_CLOEXEC, 3) : -1;
}

gboolean
tacho_write_all (int fd, const void *data, gsize size)
{
  for (gsize done = 0; done < size;)
    {
      ssize_t written = write (fd, (const char *) data + done, size - done);

      if (written >= 0)
        done += (gsize) written;
      else if (errno != EINTR)
        return FALSE;
    }
  return TRUE;
}

gssize
tacho_pread_all (int fd, void *data, gsize size, guint64 offset)
{
  gsize done = 0;

  while (done < size)
    {
      ssize_t got = pread (fd, (char *) data + done, size - done, (off_t) (offset + done));

      if (got == 0)
        break;
      if (got > 0)
        done += (gsize) got;
      else if (errno != EINTR)
        return -1;
    }
  return (gssize) done;
}

int
tacho_open_scratch (GError **error)
{
  g_autofree char *path = g_build_filename (g_get_tmp_dir (), "tacho-XXXXXX", NULL);
  int fd = open (g_get_tmp_dir (), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);

  if (fd >= 0)
    return fd;

  /* Workers have the same uid, and must not open it in the moment that it has a name. */
  fd = g_mkstemp_full (path, O_RDWR | O_CLOEXEC, 0);
  if (fd < 0)
    tacho_fail_errno (error, errno, "cannot create a temporary file in %s", g_get_tmp_dir ());
  else
    unlink (path);
  return fd;
}

int
tacho_open_memory_file (GError **error)
{
  int fd = memfd_create ("tacho", MFD_CLOEXEC);

  if (fd < 0)
    tacho_fail_errno (error, errno, "cannot create a file in memory");
  return fd;
}

guint64
tacho_raise_fd_limit (void)
{
  struct rlimit limit = { 0 };

  getrlimit (RLIMIT_NOFILE, &limit);
  if (setrlimit (RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max }) < 0)
    return limit.rlim_cur;
  return limit.rlim_max;
}

static gboolean
has_status (const char *path, const struct stat *wanted)
{
  struct stat status;

  return stat (path, &status) == 0 && status.st_dev == wanted->st_dev &&
         status.st_ino == wanted->st_ino;
}

gboolean
tacho_is_same_file (const char *path, const char *other_path)
{
  struct stat status;

  return stat (path, &status) == 0 && has_status (other_path, &status);
}

gboolean
tacho_is_open_file (int fd, const char *path)
{
  struct stat status;

  return fstat (fd, &status) == 0 && has_status (path, &status);
}

char *
tacho_find_own_program (const char *name, const char *installed_dir)
{
  g_autofree char *own = g_file_read_link ("/proc/self/exe", NULL);
  g_autofree char *folder = own != NULL ? g_path_get_dirname (own) : NULL;
  g_autofree char *beside = folder != NULL ? g_build_filename (folder, name, NULL) : NULL;

  if (beside != NULL && access (beside, X_OK) == 0)
    return g_steal_pointer (&beside);
  return g_build_filename (installed_dir, name, NULL);
}
