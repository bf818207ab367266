/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/workers/perf-map-finder.h"

#include "base/clock.h"
#include "base/io.h"
#include "collector/files/open-mapped.h"

#include <fcntl.h>
#include <sys/stat.h>

/* File times come from a coarse clock. */
#define TIME_SLACK_NS (20 * TACHO_NS_PER_MS)

struct TachoPerfMap
{
  const TachoPast *past;
  gint32 tid;
  TachoProcStatus status;
  gint64 start_ns; /* wall time */
  guint64 ticket;  /* of an operation that has not come back */

  int folder_fd;
  int fd;
};

TachoPerfMap *
tacho_perf_map_new (const TachoProcess *process, gint32 tid, const TachoPast *past)
{
  TachoPerfMap *self = g_atomic_rc_box_new0 (TachoPerfMap);

  self->tid = tid;
  self->status = process->status;
  self->past = past;
  if (past == NULL)
    self->start_ns = process->start_ns != 0 ? process->start_ns + tacho_wall_offset_ns ()
                                            : tacho_proc_get_start_ns (process->pid);
  self->folder_fd = self->fd = -1;
  return self;
}

static void
clear (gpointer data)
{
  TachoPerfMap *self = data;

  tacho_close (&self->folder_fd);
  tacho_close (&self->fd);
}

void
tacho_perf_map_free (TachoPerfMap *self)
{
  g_atomic_rc_box_release_full (self, clear);
}

/* Tools hand a map over to root, since perf wants that. But a user can link or mount any file of
 * root's here, so it must be one that she could read, and not one of /proc's, which have no size.
 */
static gboolean
has_fit_owner (const TachoPerfMap *self, const struct stat *status)
{
  return status->st_uid == self->status.euid ||
         (status->st_uid == 0 &&
          (self->status.owner == 0 || ((status->st_mode & S_IROTH) && status->st_size > 0)));
}

static gboolean
is_its_own (const TachoPerfMap *self, int fd)
{
  struct stat status;

  return fstat (fd, &status) == 0 && has_fit_owner (self, &status) &&
         MIN (status.st_mtim.tv_sec, G_MAXUINT32) * TACHO_NS_PER_SECOND + status.st_mtim.tv_nsec >=
             self->start_ns - TIME_SLACK_NS;
}

/* Of a process that is gone. Another /tmp than its own tells only if it shared our pid namespace.
 */
static int
open_orphaned (const char *name)
{
  g_autofree char *path = g_strconcat ("/tmp/", name, NULL);
  int path_fd = tacho_open_below (-1, path, O_NOFOLLOW);
  tacho_autofd int root_fd = path_fd < 0 ? tacho_open_system_root () : -1;

  return tacho_open_regular (root_fd >= 0 ? tacho_open_below (root_fd, path, O_NOFOLLOW) : path_fd);
}

static void
run_open (gpointer data)
{
  TachoPerfMap *self = data;
  g_autofree char *name = g_strdup_printf ("perf-%d.map", self->status.inner_pid);

  if (self->folder_fd < 0)
    {
      tacho_autofd int root_fd = tacho_open_root (self->tid);

      /* The thread that was sampled first may have been a short one. */
      if (root_fd < 0)
        root_fd = tacho_open_root (self->status.pid);

      if (root_fd >= 0)
        self->folder_fd = tacho_open_below (root_fd, "/tmp", O_DIRECTORY);
    }
  if (self->folder_fd >= 0)
    self->fd = tacho_open_regular (tacho_open_below (self->folder_fd, name, O_NOFOLLOW));
  else if (self->status.inner_pid == self->status.pid)
    self->fd = open_orphaned (name);
  if (self->fd >= 0 && !is_its_own (self, self->fd))
    tacho_close (&self->fd);
  tacho_perf_map_free (self);
}

gboolean
tacho_perf_map_open (TachoPerfMap *self, TachoBlockingIo *io, int *fd)
{
  TachoIoState state;

  *fd = -1;
  if (self->past != NULL)
    {
      if (self->past->open_perf_map != NULL)
        *fd = self->past->open_perf_map (self->past->data, self->status.pid);
      return TRUE;
    }
  if (self->ticket == 0)
    self->ticket = tacho_blocking_io_add (io, TACHO_IO_KEY_PERF_MAPS (self->status.uid), run_open,
                                          g_atomic_rc_box_acquire (self));
  if (self->ticket == 0)
    {
      /* The operation was refused, so this is not the last reference. */
      tacho_perf_map_free (self);
      return TRUE;
    }
  state = tacho_blocking_io_check (io, self->ticket);
  if (state == TACHO_IO_DONE)
    {
      self->ticket = 0;
      *fd = g_steal_fd (&self->fd);
    }
  return state != TACHO_IO_PENDING;
}

static void
run_close (gpointer fd)
{
  tacho_close (&(int){ GPOINTER_TO_INT (fd) });
}

void
tacho_perf_map_close (const TachoPerfMap *self, TachoBlockingIo *io, int fd)
{
  if (tacho_blocking_io_add (io, TACHO_IO_KEY_PERF_MAPS (self->status.uid), run_close,
                             GINT_TO_POINTER (fd)) == 0)
    tacho_close (&fd);
}
