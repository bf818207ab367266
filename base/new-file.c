/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/new-file.h"

#include "base/error.h"
#include "base/io.h"
#include "base/passing-name.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define OLD_ENDING ".old"
#define RESERVE_TRIES 5
#define MAX_LINKS 40 /* as in the kernel */

struct TachoNewFile
{
  const TachoFileKind *kind;
  char *path;   /* as the user gave it */
  char *target; /* where its symbolic links lead, or NULL for a stream */
  char *folder; /* of the target */
  int folder_fd;
  int fd;
  int superseded_fd; /* an earlier version of this very file, of which no FILE.old is kept */
  TachoPassingName *passing_name;
  TachoOldCheck is_worth_keeping;
};

/* What has the name now. A descriptor is -1 where there is no file, or an empty one. */
typedef struct
{
  int fd;
  int older_fd;
} Earlier;

static void
earlier_clear (Earlier *self)
{
  tacho_close (&self->fd);
  tacho_close (&self->older_fd);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Earlier, earlier_clear)

static gboolean
fail_to_write (const TachoNewFile *self, GError **error)
{
  return tacho_fail_errno (error, errno, "cannot write %s", self->path);
}

/* Returns the path that @path leads to, which need not exist. If that is one of this process's
 * descriptors, as for /dev/stdout, it sets @own_fd. */
static char *
follow_links (const char *path, int *own_fd)
{
  char *target = g_strdup (path);

  for (guint i = 0; i < MAX_LINKS; i++)
    {
      g_autofree char *link = g_file_read_link (target, NULL);
      g_autofree char *folder = g_path_get_dirname (target);
      g_autofree char *name = g_path_get_basename (target);

      if (link == NULL)
        break;
      if (tacho_is_same_file (folder, "/proc/self/fd"))
        {
          *own_fd = (int) g_ascii_strtoll (name, NULL, 10);
          break;
        }
      g_free (target);
      target = g_build_filename (
          g_path_is_absolute (link) || g_str_equal (folder, ".") ? "" : folder, link, NULL);
    }
  return target;
}

/* The reservation is a lock on one byte of the folder, chosen by the name. So it needs no file, and
 * ends with the process. A folder takes only shared locks, hence the search for another holder. */
static gboolean
reserve (TachoNewFile *self, const char *path, GError **error)
{
  g_autofree char *name = g_path_get_basename (path);
  g_autofree char *digest = g_compute_checksum_for_string (G_CHECKSUM_SHA256, name, -1);
  struct flock lock = { .l_len = 1 };

  digest[15] = '\0';
  lock.l_start = g_ascii_strtoll (digest, NULL, 16);
  for (guint i = 0; i < RESERVE_TRIES; i++)
    {
      struct flock other = { .l_type = F_WRLCK, .l_start = lock.l_start, .l_len = 1 };

      lock.l_type = F_RDLCK;
      fcntl (self->folder_fd, F_OFD_SETLK, &lock);
      if (fcntl (self->folder_fd, F_OFD_GETLK, &other) < 0 || other.l_type == F_UNLCK)
        return TRUE;

      /* Two that start together may each see the other, so they step back for a moment. */
      lock.l_type = F_UNLCK;
      fcntl (self->folder_fd, F_OFD_SETLK, &lock);
      g_usleep ((gulong) g_random_int_range (0, 10000));
    }
  return tacho_fail (error, TACHO_ERROR_FAILED,
                     "another tacho is writing %s; wait for it, or choose another name with -o",
                     path);
}

/* Fails unless whatever is at @path may be replaced. */
static gboolean
open_replaceable (const TachoFileKind *kind, const char *path, int *fd, GError **error)
{
  struct stat status;

  if (lstat (path, &status) < 0)
    return errno == ENOENT || errno == ENAMETOOLONG ||
           tacho_fail_errno (error, errno, "cannot write %s", path);

  /* Root may write anything, so the mode is asked too. */
  if ((status.st_mode & 0222) == 0 || (S_ISREG (status.st_mode) && eaccess (path, W_OK) < 0))
    return tacho_fail (error, TACHO_ERROR_FAILED,
                       "%s is write-protected; remove it, or choose another name with -o", path);
  if (S_ISREG (status.st_mode) && status.st_size == 0)
    return TRUE;
  if (S_ISREG (status.st_mode) && (*fd = open (path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) < 0)
    return tacho_fail_errno (error, errno, "cannot tell what %s holds", path);
  if (*fd < 0 || !kind->matches (kind, *fd))
    return tacho_fail (error, TACHO_ERROR_FAILED,
                       "%s exists and is not %s; remove it, or choose another name with -o", path,
                       kind->noun);
  return TRUE;
}

static gboolean
open_earlier (const TachoNewFile *self, Earlier *earlier, GError **error)
{
  g_autofree char *old_path = g_strconcat (self->target, OLD_ENDING, NULL);

  if (!open_replaceable (self->kind, self->target, &earlier->fd, error))
    return FALSE;
  if (tacho_is_open_file (self->superseded_fd, self->target))
    tacho_close (&earlier->fd);
  if (earlier->fd < 0 || !self->kind->keeps_old ||
      open_replaceable (self->kind, old_path, &earlier->older_fd, error))
    return TRUE;
  g_prefix_error (error, "cannot keep the earlier %s: ", self->path);
  return FALSE;
}

static gboolean
create (TachoNewFile *self, GError **error)
{
  self->fd = open (self->folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);

  /* NFS, FAT and most FUSE file systems have no files without a name. */
  if (self->fd < 0 && errno == EOPNOTSUPP &&
      (self->passing_name = tacho_passing_name_new (self->folder)) != NULL)
    self->fd = open (tacho_passing_name_get_path (self->passing_name),
                     O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
  return self->fd >= 0 || fail_to_write (self, error);
}

static gboolean
open_stream (TachoNewFile *self, int own_fd, mode_t mode, GError **error)
{
  if (S_ISBLK (mode))
    return tacho_fail (error, TACHO_ERROR_FAILED, "%s is a disk; choose another name with -o",
                       self->path);

  /* What the shell passed on has survived an exec. Any other descriptor is tacho's own. */
  if (own_fd >= 0 && fcntl (own_fd, F_GETFD) != 0)
    return tacho_fail_errno (error, EBADF, "cannot write %s", self->path);
  self->fd = own_fd >= 0 ? tacho_dup (own_fd) : open (self->path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
  return self->fd >= 0 || fail_to_write (self, error);
}

static gboolean
open_any (TachoNewFile *self, GError **error)
{
  g_auto (Earlier) earlier = { -1, -1 };
  int own_fd = -1;
  g_autofree char *target = follow_links (self->path, &own_fd);
  g_autofree char *old_path = g_strconcat (target, OLD_ENDING, NULL);
  struct stat status = { .st_mode = S_IFREG };

  /* This also lets the kernel refuse a link that another user has planted in /tmp. */
  if (stat (self->path, &status) < 0 && (errno != ENOENT || *self->path == '\0'))
    return fail_to_write (self, error);
  if (own_fd >= 0 || !S_ISREG (status.st_mode))
    return open_stream (self, own_fd, status.st_mode, error);

  self->target = g_steal_pointer (&target);
  self->folder = g_path_get_dirname (self->target);
  self->folder_fd = open (self->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  return reserve (self, self->target, error) &&
         (!self->kind->keeps_old || reserve (self, old_path, error)) && create (self, error) &&
         open_earlier (self, &earlier, error);
}

/* Takes @superseded_fd. */
static TachoNewFile *
open_full (const char *path, const TachoFileKind *kind, int superseded_fd, GError **error)
{
  g_autoptr (TachoNewFile) self = g_new0 (TachoNewFile, 1);

  self->kind = kind;
  self->path = g_strdup (path);
  self->folder_fd = self->fd = -1;
  self->superseded_fd = superseded_fd;
  return open_any (self, error) ? g_steal_pointer (&self) : NULL;
}

TachoNewFile *
tacho_new_file_open (const char *path, const TachoFileKind *kind, GError **error)
{
  return open_full (path, kind, -1, error);
}

TachoNewFile *
tacho_new_file_open_update (const char *path, const TachoFileKind *kind, GError **error)
{
  return open_full (path, kind, open (path, O_PATH | O_CLOEXEC), error);
}

TachoNewFile *
tacho_new_file_open_dated (const char *path, const TachoFileKind *kind, GError **error)
{
  g_autoptr (GDateTime) now = g_date_time_new_now_local ();
  g_autofree char *time = g_date_time_format (now, "%Y%m%d-%H%M%S");
  const char *dot = strrchr (path, '.');
  gboolean has_ending = dot != NULL && dot > path && dot[-1] != '/' && strchr (dot, '/') == NULL;
  const char *ending = has_ending ? dot : path + strlen (path);
  int length = (int) (ending - path);
  g_autofree char *name = g_strdup_printf ("%.*s-%s%s", length, path, time, ending);
  struct stat status;

  for (guint number = 2; lstat (name, &status) == 0; number++)
    {
      g_free (name);
      name = g_strdup_printf ("%.*s-%s-%u%s", length, path, time, number, ending);
    }
  return tacho_new_file_open (name, kind, error);
}

gboolean
tacho_new_file_check_input (const char *path, const char *input, GError **error)
{
  int own_fd = -1;
  g_autofree char *target = follow_links (path, &own_fd);
  g_autofree char *old_path = g_strconcat (target, OLD_ENDING, NULL);
  const char *source = g_str_equal (input, "-") ? "/dev/stdin" : input;

  if (g_file_test (path, G_FILE_TEST_IS_REGULAR) &&
      (tacho_is_same_file (path, source) || tacho_is_same_file (old_path, source)))
    return tacho_fail (error, TACHO_ERROR_USAGE,
                       "to overwrite %s would destroy the input %s; choose another name", path,
                       input);
  return TRUE;
}

void
tacho_new_file_free (TachoNewFile *self)
{
  tacho_close (&self->fd);
  tacho_close (&self->superseded_fd);
  g_clear_pointer (&self->passing_name, tacho_passing_name_free);
  tacho_close (&self->folder_fd);
  g_free (self->path);
  g_free (self->target);
  g_free (self->folder);
  g_free (self);
}

const char *
tacho_new_file_get_path (const TachoNewFile *self)
{
  return self->path;
}

int
tacho_new_file_get_fd (const TachoNewFile *self)
{
  return self->fd;
}

gboolean
tacho_new_file_is_stream (const TachoNewFile *self)
{
  return self->target == NULL;
}

void
tacho_new_file_set_old_check (TachoNewFile *self, TachoOldCheck is_worth_keeping)
{
  self->is_worth_keeping = is_worth_keeping;
}

static gboolean
link_to (const TachoNewFile *self, const char *path)
{
  g_autofree char *own = g_strdup_printf ("/proc/self/fd/%d", self->fd);

  return linkat (AT_FDCWD, own, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}

/* Returns FALSE with errno set. */
static gboolean
take_name (TachoNewFile *self, gboolean keep_earlier)
{
  g_autofree char *old_path = g_strconcat (self->target, OLD_ENDING, NULL);

  if (self->passing_name == NULL)
    {
      if (link_to (self, self->target))
        return TRUE;

      /* Only rename replaces a file in one step, and it needs a name to start from. */
      if (errno != EEXIST || (self->passing_name = tacho_passing_name_new (self->folder)) == NULL ||
          !link_to (self, tacho_passing_name_get_path (self->passing_name)))
        return FALSE;
    }
  return (!keep_earlier || rename (self->target, old_path) == 0) &&
         rename (tacho_passing_name_get_path (self->passing_name), self->target) == 0;
}

gboolean
tacho_new_file_commit (TachoNewFile *self, GError **error)
{
  g_auto (Earlier) earlier = { -1, -1 };

  if (tacho_new_file_is_stream (self))
    return TRUE;

  /* Hours may have passed since the first look. */
  if (!open_earlier (self, &earlier, error))
    return FALSE;
  if (!take_name (self, self->kind->keeps_old && earlier.fd >= 0 &&
                            (earlier.older_fd < 0 || self->is_worth_keeping == NULL ||
                             self->is_worth_keeping (self->target, earlier.fd, earlier.older_fd))))
    return fail_to_write (self, error);
  g_clear_pointer (&self->passing_name, tacho_passing_name_free);
  tacho_close (&self->superseded_fd);
  self->superseded_fd = tacho_dup (self->fd);
  return TRUE;
}

gboolean
tacho_new_file_restart (TachoNewFile *self, GError **error)
{
  if (tacho_new_file_is_stream (self))
    return TRUE;
  tacho_close (&self->fd);
  g_clear_pointer (&self->passing_name, tacho_passing_name_free);
  return create (self, error);
}
