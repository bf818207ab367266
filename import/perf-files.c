/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "import/perf-files.h"

#include "base/clock.h"
#include "base/io.h"
#include "collector/files/open-mapped.h"

#include <fnmatch.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static gboolean
is_vdso (const TachoMmapRecord *mmap)
{
  return g_str_equal (mmap->path, "[vdso]");
}

static gboolean
is_32_bit (const TachoMmapRecord *mmap)
{
  return mmap->runtime_addr <= G_MAXUINT32;
}

void
tacho_perf_files_identify (const TachoPerfHeader *header, TachoMmapRecord *mmap)
{
  const char *path = mmap->path;
  const TachoBuildId *id;

  if (is_vdso (mmap) && is_32_bit (mmap) && g_strcmp0 (header->machine, "x86_64") == 0)
    path = "[vdso32]";
  id = mmap->build_id_size == 0 ? g_hash_table_lookup (header->build_ids, path) : NULL;
  if (id != NULL)
    {
      memcpy (mmap->build_id, id->bytes, sizeof id->bytes);
      mmap->build_id_size = id->size;
    }
}

static int
open_keyed (const char *folder, const char *key)
{
  g_autofree char *path = g_build_filename (folder, ".build-id", key, NULL);

  return tacho_perf_open_local (path);
}

static int
open_by_build_id (const TachoPerfPlaces *places, const char *const *debug_dirs,
                  const TachoMmapRecord *mmap)
{
  TachoBuildId id = { .size = mmap->build_id_size };
  g_autofree char *key = NULL;
  int fd;

  memcpy (id.bytes, mmap->build_id, sizeof id.bytes);
  key = tacho_build_id_to_path (&id);
  fd = tacho_perf_places_open_cached (places, &id, is_vdso (mmap) ? "vdso" : "elf");
  for (; fd < 0 && debug_dirs != NULL && *debug_dirs != NULL; debug_dirs++)
    fd = open_keyed (*debug_dirs, key);
  /* Where RPM packages link their programs. */
  return fd >= 0 ? fd : open_keyed ("/usr/lib", key);
}

static gboolean
is_jitdump (const char *path)
{
  return fnmatch ("*/jit-*.dump", path, 0) == 0;
}

static gboolean
is_newer (const struct stat *status, gint64 written_ns)
{
  return status->st_mtim.tv_sec >= G_MAXINT64 / TACHO_NS_PER_SECOND ||
         MAX (status->st_mtim.tv_sec, 0) * TACHO_NS_PER_SECOND + status->st_mtim.tv_nsec >
             written_ns;
}

/* Whether it is the very file that was mapped. */
static gboolean
is_same_inode (int fd, const struct stat *status, const TachoMmapRecord *mmap)
{
  long generation = 0;

  /* A linker often gets the number of the inode that it has just removed. */
  return status->st_dev == mmap->device && status->st_ino == mmap->inode &&
         (mmap->inode_generation == 0 || ioctl (fd, FS_IOC_GETVERSION, &generation) != 0 ||
          (guint32) generation == (guint32) mmap->inode_generation);
}

/* Returns the file that ran, if it is still at its path and has not been written since. */
static int
open_original (const TachoPerfFiles *self, const TachoMmapRecord *mmap)
{
  int fd = mmap->inode != 0 ? tacho_perf_open_local (mmap->path) : -1;
  struct stat status;

  if (fd >= 0 && (fstat (fd, &status) != 0 || !is_same_inode (fd, &status, mmap) ||
                  (is_newer (&status, self->written_ns) && !is_jitdump (mmap->path))))
    tacho_close (&fd);
  return fd;
}

/* With no build ID to compare, a file is taken unless something speaks against it. */
static gboolean
may_be_the_same (TachoPerfFiles *self, int fd, const TachoMmapRecord *mmap)
{
  const TachoPerfPlaces *places = self->places;
  struct stat status;

  if (fstat (fd, &status) != 0)
    return FALSE;
  if (places->root_fd < 0 &&
      (mmap->inode != 0 && status.st_dev == mmap->device
           ? !is_same_inode (fd, &status, mmap)
           : places->header->host != NULL && !tacho_perf_places_same_host (places)))
    return FALSE;
  return is_jitdump (mmap->path) ||
         (!is_newer (&status, self->written_ns) && tacho_perf_fit_check (&self->fit, fd, mmap));
}

/* Takes @fd. */
static int
keep_if_alike (TachoPerfFiles *self, int fd, const TachoMmapRecord *mmap, TachoUnknown *reason)
{
  if (fd >= 0 && !may_be_the_same (self, fd, mmap))
    {
      *reason = TACHO_UNKNOWN_FILE_CHANGED;
      tacho_close (&fd);
    }
  return fd;
}

static int
open_without_build_id (TachoPerfFiles *self, const TachoMmapRecord *mmap, TachoUnknown *reason)
{
  const char *paths[] = { mmap->path, strrchr (mmap->path, '/') };
  int fd = open_original (self, mmap);

  if (fd < 0 && self->places->root_fd < 0)
    return keep_if_alike (self, tacho_perf_open_local (mmap->path), mmap, reason);
  for (gsize i = 0; fd < 0 && i < G_N_ELEMENTS (paths); i++)
    fd =
        keep_if_alike (self, tacho_perf_places_open_in_root (self->places, paths[i]), mmap, reason);
  return fd;
}

/* A jitdump has times of its own, which only `perf record -k mono` shares. */
static gboolean
has_monotonic_clock (const TachoPerfHeader *header)
{
  const TachoPerfEvent *event = tacho_perf_events_get (&header->events, 0);

  return event != NULL && event->attr.use_clockid && event->attr.clockid == CLOCK_MONOTONIC;
}

int
tacho_perf_files_open (TachoPerfFiles *self, const TachoMmapRecord *mmap, TachoUnknown *reason)
{
  const TachoPerfPlaces *places = self->places;
  gboolean has_id = mmap->build_id_size > 0;
  TachoMmapRecord by_now = *mmap;
  int fd = -1;

  *reason = TACHO_UNKNOWN_FILE_MISSING;
  tacho_perf_files_identify (places->header, &by_now);
  if (by_now.build_id_size > 0)
    fd = open_by_build_id (places, self->debug_dirs, &by_now);
  if (fd >= 0)
    return fd;
  /* `perf inject -b` states an ID after the mapping, too late for the pipeline to compare it. */
  if (by_now.build_id_size > 0 && !has_id)
    return open_original (self, mmap);
  if (is_vdso (mmap) && !is_32_bit (mmap) && (has_id || tacho_perf_places_same_release (places)))
    return tacho_open_vdso (0, mmap);
  if (mmap->path[0] != '/' || (is_jitdump (mmap->path) && !has_monotonic_clock (places->header)))
    return -1;
  if (!has_id)
    return open_without_build_id (self, mmap, reason);

  fd = tacho_perf_places_open_in_root (places, mmap->path);
  if (fd < 0)
    fd = tacho_perf_places_open_in_root (places, strrchr (mmap->path, '/'));
  return fd >= 0 ? fd : tacho_perf_open_local (mmap->path);
}

gboolean
tacho_perf_files_is_unverified (const TachoPerfFiles *self, const TachoMmapRecord *mmap)
{
  if (mmap->build_id_size > 0)
    return FALSE;
  /* `perf record --buildid-mmap` states no ID for the vdso, which changes only with a boot. */
  return !is_vdso (mmap) || self->written_ns < tacho_boot_wall_ns ();
}

int
tacho_perf_files_open_map (const TachoPerfPlaces *places, gint32 pid)
{
  g_autofree char *path = g_strdup_printf ("/tmp/perf-%d.map", pid);
  struct stat status;
  int fd;

  if (places->root_fd >= 0)
    return tacho_perf_places_open_in_root (places, path);
  fd = tacho_perf_places_same_host (places) ? tacho_perf_open_local (path) : -1;
  /* Anyone can put a file there. */
  if (fd >= 0 && (fstat (fd, &status) != 0 || (status.st_uid != 0 && status.st_uid != geteuid ())))
    tacho_close (&fd);
  return fd;
}
