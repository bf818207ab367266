/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/files/subvolumes.h"

#include "base/io.h"
#include "base/map.h"
#include "collector/files/open-mapped.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define MAX_FILES 65536
#define SEVERAL G_MAXUINT32

struct TachoSubvolumes
{
  GMutex lock;
  TachoMap seen; /* from a hash of what records state to the subvolume's minor number, or SEVERAL */
};

TachoSubvolumes *
tacho_subvolumes_new (void)
{
  TachoSubvolumes *self = g_new0 (TachoSubvolumes, 1);

  g_mutex_init (&self->lock);
  return self;
}

void
tacho_subvolumes_free (TachoSubvolumes *self)
{
  tacho_map_clear (&self->seen);
  g_mutex_clear (&self->lock);
  g_free (self);
}

/* A mapping keeps its path in the kernel's cache, so no file system has to be asked. */
static int
open_cached (gint32 tid, const char *path)
{
  struct open_how how = { .flags = O_PATH | O_CLOEXEC,
                          .resolve = RESOLVE_IN_ROOT | RESOLVE_CACHED };
  tacho_autofd int root_fd = tacho_open_root (tid);

  return root_fd >= 0 ? (int) syscall (SYS_openat2, root_fd, path, &how, sizeof how) : -1;
}

/* The minor number of the device that stat gives for the mapped file, or 0 if it is not at hand. */
static guint32
ask_process (gint32 tid, const TachoMmapRecord *mmap)
{
  tacho_autofd int fd = open_cached (tid, mmap->path);
  struct statx status;

  if (fd < 0 || statx (fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO, &status) < 0 ||
      status.stx_ino != mmap->inode || status.stx_dev_major != 0)
    return 0;
  return status.stx_dev_minor;
}

void
tacho_subvolumes_identify (TachoSubvolumes *self, TachoRecord *record)
{
  TachoMmapRecord *mmap = &record->mmap;
  guint32 found, known;
  guint64 key;

  /* A file system with subvolumes has an anonymous device. An overlay has no generations. */
  if (mmap->inode_generation == 0 || major (mmap->device) != 0)
    return;
  key = tacho_hash (tacho_hash (mmap->inode) ^ mmap->device) ^
        tacho_map_key (g_str_hash (mmap->path), (guint32) mmap->inode_generation);
  found = ask_process (record->tid, mmap);
  if (makedev (0, found) == mmap->device)
    return;

  g_mutex_lock (&self->lock);
  known = tacho_map_get (&self->seen, key);
  if (known == 0 && self->seen.count >= MAX_FILES)
    tacho_map_clear (&self->seen);
  if (found != 0 && found != known)
    tacho_map_set (&self->seen, key, known == 0 ? found : SEVERAL);
  g_mutex_unlock (&self->lock);

  /* A short process may be gone. It is taken to have had the file that all before it had. */
  if (found == 0 && known == SEVERAL)
    mmap->subvolume = TACHO_SUBVOLUME_OF_PROCESS | (guint32) record->pid;
  else
    mmap->subvolume = makedev (0, found != 0 ? found : known);
}
