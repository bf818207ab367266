/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/files/held-file.h"

#include "base/clock.h"
#include "base/io.h"
#include "collector/files/mapped-image.h"
#include "collector/files/open-mapped.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#define MAX_COPY_SIZE (8 * 1024 * 1024)
#define MAX_IMAGE_DELAY_NS (100 * TACHO_NS_PER_MS)

struct TachoHeldFile
{
  TachoHoldKind kind;
  TachoMmapRecord mmap;
  gint32 tid;
  gint64 mapped_ns; /* wall time */
  gssize *copy_budget;
  guint64 ticket;

  /* The operation's, until @done is set. */
  gint done;
  TachoOpenFile result;
  int original_fd; /* when the result is a copy */
  gssize charged;  /* to @copy_budget */
  TachoFileStamp stamp;
};

static TachoFileStamp
read_stamp (int fd)
{
  struct statx status;

  /* Cached attributes only: asking a file server could hang. */
  if (statx (fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_SIZE | STATX_MTIME, &status) < 0)
    return (TachoFileStamp){ 0 };
  return (TachoFileStamp){ status.stx_size,
                           CLAMP (status.stx_mtime.tv_sec, 0, G_MAXUINT32) * TACHO_NS_PER_SECOND +
                               status.stx_mtime.tv_nsec };
}

static gboolean
differ (TachoFileStamp a, TachoFileStamp b)
{
  return a.size != b.size || a.modified_ns != b.modified_ns;
}

static gboolean
is_elf (int fd)
{
  char magic[SELFMAG];

  return tacho_pread_all (fd, magic, SELFMAG, 0) == SELFMAG && memcmp (magic, ELFMAG, SELFMAG) == 0;
}

static gboolean
is_own_root (int root_fd)
{
  struct statx own;
  struct statx other;

  return statx (AT_FDCWD, "/", AT_STATX_DONT_SYNC, STATX_INO | STATX_MNT_ID, &own) == 0 &&
         statx (root_fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO | STATX_MNT_ID,
                &other) == 0 &&
         (own.stx_mask & STATX_MNT_ID) && own.stx_mnt_id == other.stx_mnt_id &&
         own.stx_ino == other.stx_ino;
}

/* `cp` overwrites a program in place the moment it has exited, when its last samples still wait
 * for their names. Package managers rename instead, so the system's files need no copy. */
static void
take_copy (TachoHeldFile *self)
{
  gssize size = (gssize) self->stamp.size;
  tacho_autofd int copy_fd = -1;
  off_t offset = 0;

  if (size == 0 || size > MAX_COPY_SIZE || g_str_has_prefix (self->mmap.path, "/usr/") ||
      g_str_has_prefix (self->mmap.path, "/lib"))
    return;
  if (g_atomic_pointer_add (self->copy_budget, -size) >= size &&
      (copy_fd = memfd_create ("copy", MFD_CLOEXEC)) >= 0 &&
      sendfile (copy_fd, self->result.fd, &offset, (gsize) size) == size &&
      !differ (self->stamp, read_stamp (self->result.fd)))
    {
      /* This time tells whether a source file can be the one that was compiled. */
      futimens (copy_fd, (struct timespec[]){ { .tv_nsec = UTIME_OMIT },
                                              { self->stamp.modified_ns / TACHO_NS_PER_SECOND,
                                                self->stamp.modified_ns % TACHO_NS_PER_SECOND } });
      self->charged = size;
      self->original_fd = self->result.fd;
      self->result.fd = g_steal_fd (&copy_fd);
    }
  else
    g_atomic_pointer_add (self->copy_budget, size);
}

/* Memory does not show an inode's generation. So if the record has one, it must be so fresh that
 * no other file can have taken both the inode and the address. */
static gboolean
take_image (TachoHeldFile *self)
{
  gssize room = (gssize) g_atomic_pointer_get (self->copy_budget);

  if (self->kind != TACHO_HOLD_CODE || room <= 0 ||
      (self->mmap.inode_generation != 0 && !g_str_has_prefix (self->mmap.path, "/memfd:") &&
       tacho_wall_ns () - self->mapped_ns > MAX_IMAGE_DELAY_NS))
    return FALSE;
  self->result.fd = tacho_rebuild_mapped_image (self->tid, &self->mmap, (gsize) room);
  if (self->result.fd < 0)
    return FALSE;
  self->result.is_elf = TRUE;
  self->stamp = read_stamp (self->result.fd);
  self->charged = (gssize) self->stamp.size;
  g_atomic_pointer_add (self->copy_budget, -self->charged);
  return TRUE;
}

static void
open_from_process (TachoHeldFile *self)
{
  TachoOpenFile *result = &self->result;
  gboolean is_image;

  result->root_fd = tacho_open_root (self->tid);
  result->fd = tacho_open_mapped (self->tid, result->root_fd, &self->mmap, self->mapped_ns,
                                  &result->failure);
  is_image = result->fd < 0 && take_image (self);
  if (result->fd < 0 || is_own_root (result->root_fd))
    tacho_close (&result->root_fd);
  if (result->fd < 0 || is_image || self->kind != TACHO_HOLD_CODE)
    return;

  self->stamp = read_stamp (result->fd);
  result->is_elf = is_elf (result->fd);
  if (!result->is_elf)
    self->kind = TACHO_HOLD_GROWING;
  else if (self->stamp.modified_ns > self->mapped_ns && self->stamp.modified_ns <= tacho_wall_ns ())
    {
      tacho_close (&result->fd);
      result->failure = TACHO_UNKNOWN_FILE_CHANGED;
    }
  else
    take_copy (self);
}

static void
clear (gpointer data)
{
  TachoHeldFile *self = data;

  if (self->charged > 0)
    g_atomic_pointer_add (self->copy_budget, self->charged);
  tacho_close (&self->result.fd);
  tacho_close (&self->result.root_fd);
  tacho_close (&self->original_fd);
  g_clear_pointer (&self->copy_budget, g_atomic_rc_box_release);
  g_free ((char *) self->mmap.path);
}

static void
unref (gpointer data)
{
  g_atomic_rc_box_release_full (data, clear);
}

static void
run_open (gpointer data)
{
  TachoHeldFile *self = data;

  if (self->kind == TACHO_HOLD_VDSO)
    {
      self->result.fd = tacho_open_vdso (self->tid, &self->mmap);
      self->result.is_elf = TRUE;
    }
  else
    open_from_process (self);
  g_atomic_int_set (&self->done, TRUE);
  unref (self);
}

static TachoHeldFile *
held_file_new (TachoHoldKind kind, const TachoMmapRecord *mmap)
{
  TachoHeldFile *self = g_atomic_rc_box_new0 (TachoHeldFile);

  self->kind = kind;
  self->mmap = *mmap;
  self->mmap.path = g_strdup (mmap->path);
  self->result = (TachoOpenFile){ .fd = -1, .root_fd = -1, .failure = TACHO_UNKNOWN_FILE_MISSING };
  self->original_fd = -1;
  return self;
}

TachoHeldFile *
tacho_held_file_open (TachoBlockingIo *io, TachoHoldKind kind, const TachoMmapRecord *mmap,
                      gint32 tid, gint64 time_ns, gssize *copy_budget)
{
  TachoHeldFile *self = held_file_new (kind, mmap);

  self->tid = tid;
  self->mapped_ns = time_ns + tacho_wall_offset_ns () + TACHO_NS_PER_MS / 10;
  self->copy_budget = g_atomic_rc_box_acquire (copy_budget);
  self->ticket = tacho_blocking_io_add (io, mmap->device, run_open, g_atomic_rc_box_acquire (self));
  if (self->ticket == 0)
    {
      self->done = TRUE;
      unref (self);
    }
  return self;
}

TachoHeldFile *
tacho_held_file_open_past (const TachoPast *past, const TachoMmapRecord *mmap)
{
  TachoHeldFile *self = held_file_new (TACHO_HOLD_GROWING, mmap);
  TachoOpenFile *result = &self->result;

  result->fd = past->open_file (past->data, mmap, &result->unverified, &result->failure);
  result->is_elf = result->fd >= 0 && is_elf (result->fd);
  self->done = TRUE;
  return self;
}

void
tacho_held_file_release (TachoHeldFile *self, TachoBlockingIo *io)
{
  /* Closing a FUSE file waits for its server too. */
  if (self->ticket == 0 || tacho_blocking_io_add (io, self->mmap.device, unref, self) == 0)
    unref (self);
}

gboolean
tacho_held_file_get (TachoHeldFile *self, TachoBlockingIo *io, TachoOpenFile *opened)
{
  if (!g_atomic_int_get (&self->done) &&
      tacho_blocking_io_check (io, self->ticket) == TACHO_IO_PENDING)
    return FALSE;
  *opened = g_atomic_int_get (&self->done)
                ? self->result
                : (TachoOpenFile){ .fd = -1, .root_fd = -1, .failure = TACHO_UNKNOWN_FILE_MISSING };
  return TRUE;
}

TachoFileStamp
tacho_held_file_get_stamp (TachoHeldFile *self)
{
  return g_atomic_int_get (&self->done) ? self->stamp : (TachoFileStamp){ 0 };
}

gboolean
tacho_held_file_is_stale (TachoHeldFile *self)
{
  if (!g_atomic_int_get (&self->done))
    return FALSE;
  return self->result.fd < 0 ||
         (self->kind == TACHO_HOLD_CODE &&
          (self->stamp.size == 0 || /* as on a user's FUSE mount, which shows root no change */
           differ (self->stamp,
                   read_stamp (self->original_fd >= 0 ? self->original_fd : self->result.fd))));
}

gboolean
tacho_held_file_is_spoiled (TachoHeldFile *self, TachoFileStamp earlier)
{
  if (!g_atomic_int_get (&self->done) || self->result.fd < 0 || self->kind != TACHO_HOLD_CODE)
    return FALSE;
  return (earlier.size != 0 && differ (self->stamp, earlier)) ||
         (self->original_fd < 0 && differ (self->stamp, read_stamp (self->result.fd)));
}
