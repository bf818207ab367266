/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/bus/caller-fd.h"

#include "base/error.h"
#include "base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define BLOCK_SIZE (256 * 1024)
#define DEV_NULL makedev (1, 3)
#define DEV_FULL makedev (1, 7)

struct TachoCallerFd
{
  int fd;
  mode_t mode;
};

static int
get_socket_option (int fd, int name)
{
  int value = -1;

  getsockopt (fd, SOL_SOCKET, name, &value, &(socklen_t){ sizeof value });
  return value;
}

/* Files in /proc and /sys, netlink sockets and devices may judge a write by the writer's
 * capabilities, and so would lend the daemon's to the caller. */
static gboolean
only_stores_bytes (int fd, const struct stat *status)
{
  struct statfs system;

  if (S_ISREG (status->st_mode))
    return fstatfs (fd, &system) == 0 &&
           (system.f_blocks > 0 || system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC ||
            system.f_type == FUSE_SUPER_MAGIC);
  if (S_ISSOCK (status->st_mode))
    return get_socket_option (fd, SO_DOMAIN) == AF_UNIX &&
           get_socket_option (fd, SO_TYPE) == SOCK_STREAM;
  if (S_ISCHR (status->st_mode))
    return status->st_rdev == DEV_NULL || status->st_rdev == DEV_FULL;
  return S_ISFIFO (status->st_mode);
}

TachoCallerFd *
tacho_caller_fd_new (int fd, GError **error)
{
  g_autoptr (TachoCallerFd) self = g_new0 (TachoCallerFd, 1);
  struct stat status;

  self->fd = fd;
  if (fstat (fd, &status) < 0 || !only_stores_bytes (fd, &status) ||
      (fcntl (fd, F_GETFL) & O_ACCMODE) == O_RDONLY)
    {
      tacho_fail (error, TACHO_ERROR_USAGE,
                  "the output must be a file, a pipe or a Unix stream socket, open for writing");
      return NULL;
    }
  self->mode = status.st_mode;
  return g_steal_pointer (&self);
}

void
tacho_caller_fd_free (TachoCallerFd *self)
{
  tacho_close (&self->fd);
  g_free (self);
}

/* As write(2), with EAGAIN when the reader is behind. */
static gssize
send_block (TachoCallerFd *self, int source, guint64 offset, gsize size, char *buffer)
{
  gssize got;

  if (S_ISFIFO (self->mode))
    return splice (source, &(loff_t){ (loff_t) offset }, self->fd, NULL, size, SPLICE_F_NONBLOCK);
  got = tacho_pread_all (source, buffer, size, offset);
  if (got <= 0)
    return got;
  if (S_ISSOCK (self->mode))
    return send (self->fd, buffer, (gsize) got, MSG_DONTWAIT | MSG_NOSIGNAL);
  return write (self->fd, buffer, (gsize) got);
}

static gboolean
wait_for_room (TachoCallerFd *self, GCancellable *cancellable, GError **error)
{
  GPollFD fds[2] = { { .fd = self->fd, .events = G_IO_OUT } };
  gboolean can_cancel = g_cancellable_make_pollfd (cancellable, &fds[1]);
  int ready = g_poll (fds, can_cancel ? 2 : 1, TACHO_OUTLET_STALL_SECONDS * 1000);

  if (can_cancel)
    g_cancellable_release_fd (cancellable);
  if (ready == 0)
    return tacho_fail (
        error, TACHO_ERROR_LIMIT,
        "nothing was read from the output for %d s; read it meanwhile, or pass a file",
        TACHO_OUTLET_STALL_SECONDS);
  return TRUE;
}

static gboolean
copy (TachoCallerFd *self, int source, guint64 *offset, guint64 end, gboolean patient,
      GCancellable *cancellable, GError **error)
{
  g_autofree char *buffer = g_malloc (BLOCK_SIZE);
  struct stat status;

  if (fstat (source, &status) < 0)
    return tacho_fail_errno (error, errno, "cannot read the capture");
  end = MIN (end, (guint64) status.st_size);
  while (*offset < end)
    {
      gssize sent;

      if (g_cancellable_set_error_if_cancelled (cancellable, error))
        return FALSE;
      sent = send_block (self, source, *offset, MIN (end - *offset, BLOCK_SIZE), buffer);
      if (sent > 0)
        *offset += (guint64) sent;
      else if (sent == 0 || (errno == EAGAIN && !patient))
        break;
      else if (errno != EAGAIN && errno != EINTR)
        return tacho_fail_errno (error, errno, "cannot write the capture");
      else if (errno == EAGAIN && !wait_for_room (self, cancellable, error))
        return FALSE;
    }
  return TRUE;
}

gboolean
tacho_caller_fd_copy (TachoCallerFd *self, int source, guint64 *offset, GCancellable *cancellable,
                      GError **error)
{
  return copy (self, source, offset, G_MAXUINT64, TRUE, cancellable, error);
}

gboolean
tacho_caller_fd_copy_start (TachoCallerFd *self, int source, guint64 size,
                            GCancellable *cancellable, GError **error)
{
  return copy (self, source, &(guint64){ 0 }, size, TRUE, cancellable, error);
}

gboolean
tacho_caller_fd_offer (TachoCallerFd *self, int source, guint64 *offset, GError **error)
{
  return copy (self, source, offset, G_MAXUINT64, FALSE, NULL, error);
}
