/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/files/open-mapped.h"

#include "base/clock.h"
#include "base/io.h"
#include "collector/files/open-as-user.h"
#include "collector/files/subvolumes.h"
#include "collector/system/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#define MAX_VDSO_SIZE (256 * 1024)
#define MAX_DESCRIPTORS_TRIED 4096

typedef struct
{
  const TachoMmapRecord *mmap;
  gint64 mapped_ns;
  gboolean saw_other_file;
  gboolean was_refused;
} Search;

typedef enum
{
  BY_MAPPING, /* the kernel's own link, though the mapping may have been replaced since */
  BY_OWN_PATH,
  BY_GUESS,
} Route;

static int G_GNUC_PRINTF (1, 2) open_path (const char *format, ...)
{
  g_autofree char *path = NULL;
  va_list args;

  va_start (args, format);
  path = g_strdup_vprintf (format, args);
  va_end (args);
  return open (path, O_PATH | O_CLOEXEC);
}

int
tacho_open_root (gint32 tid)
{
  return open_path ("/proc/%d/root", tid);
}

int
tacho_open_system_root (void)
{
  return tacho_open_root (1);
}

int
tacho_open_below (int dir_fd, const char *path, int flags)
{
  struct open_how how = { .flags = (guint) (O_PATH | O_CLOEXEC | flags),
                          .resolve = RESOLVE_IN_ROOT };
  int fd;

  if (dir_fd < 0)
    return open (path, (int) how.flags);
  fd = (int) syscall (SYS_openat2, dir_fd, path, &how, sizeof how);

  /* Old kernels and some sandboxes lack openat2. Callers check what they get in any case. */
  if (fd < 0 && (errno == ENOSYS || errno == EPERM || errno == EAGAIN))
    fd = openat (dir_fd, path + (*path == '/'), (int) how.flags);
  return fd;
}

int
tacho_open_regular (int path_fd)
{
  tacho_autofd int owned_fd = path_fd;
  g_autofree char *link = g_strdup_printf ("/proc/self/fd/%d", path_fd);
  struct stat status;

  if (owned_fd < 0 || fstat (owned_fd, &status) < 0 || !S_ISREG (status.st_mode))
    return -1;
  return open (link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static gboolean
has_same_inode (const TachoMmapRecord *mmap, int fd, const struct stat *status, Route route)
{
  struct statfs system;
  guint64 device;
  guint64 inode;

  if (status->st_dev == mmap->device)
    return status->st_ino == mmap->inode;
  if (tacho_proc_get_mapped_identity (fd, &device, &inode) && device == mmap->device)
    return inode == mmap->inode;

  /* Some kernels report the layer under an overlay, whose device cannot be seen from here.
   * The overlay may put a layer's number in the high bits of the inode. */
  return route != BY_GUESS && fstatfs (fd, &system) == 0 &&
         system.f_type == OVERLAYFS_SUPER_MAGIC &&
         (guint32) status->st_ino == (guint32) mmap->inode;
}

static gboolean
has_same_subvolume (const TachoMmapRecord *mmap, const struct stat *status, Route route)
{
  if (mmap->subvolume & TACHO_SUBVOLUME_OF_PROCESS)
    return route != BY_GUESS;
  return mmap->subvolume == 0 || mmap->subvolume == status->st_dev;
}

/* An inode number is soon used again, as when a linker removes its output and writes it anew. */
static gboolean
has_same_generation (const Search *search, int fd, const struct stat *status, Route route)
{
  gint64 changed_ns = status->st_ctim.tv_sec * TACHO_NS_PER_SECOND + status->st_ctim.tv_nsec;
  unsigned long generation = 0;

  if (search->mmap->inode_generation != 0 && ioctl (fd, FS_IOC_GETVERSION, &generation) == 0)
    return (guint32) generation == (guint32) search->mmap->inode_generation;
  return route == BY_MAPPING || status->st_nlink == 0 || changed_ns <= search->mapped_ns ||
         changed_ns > tacho_wall_ns ();
}

/* Takes @path_fd. */
static int
try_file (Search *search, int path_fd, Route route)
{
  struct stat status;
  int fd;

  if (path_fd < 0)
    return -1;
  if (route == BY_GUESS &&
      (fstat (path_fd, &status) < 0 || (guint32) status.st_ino != (guint32) search->mmap->inode))
    tacho_close (&path_fd);
  fd = tacho_open_regular (path_fd);
  if (fd >= 0 && !(fstat (fd, &status) == 0 && has_same_inode (search->mmap, fd, &status, route) &&
                   has_same_subvolume (search->mmap, &status, route) &&
                   has_same_generation (search, fd, &status, route)))
    tacho_close (&fd);
  return fd;
}

static int
try_path (Search *search, int root_fd, Route route)
{
  int path_fd = tacho_open_below (root_fd, search->mmap->path, 0);
  gboolean exists = path_fd >= 0 && faccessat (path_fd, "", R_OK, AT_EMPTY_PATH | AT_EACCESS) == 0;
  int fd = try_file (search, path_fd, route);

  search->saw_other_file |= exists && fd < 0;
  return fd;
}

static int
try_system_root (Search *search)
{
  tacho_autofd int root_fd = tacho_open_system_root ();

  return root_fd >= 0 ? try_path (search, root_fd, BY_GUESS) : -1;
}

/* A memfd or a deleted library is often still open in the process. */
static int
try_descriptors (Search *search, gint32 tid)
{
  g_autofree char *folder = g_strdup_printf ("/proc/%d/fd", tid);
  g_autoptr (GDir) dir = g_dir_open (folder, 0, NULL);
  const char *name;
  int fd = -1;

  for (guint i = 0;
       dir != NULL && fd < 0 && i < MAX_DESCRIPTORS_TRIED && (name = g_dir_read_name (dir)) != NULL;
       i++)
    {
      g_autofree char *link = g_build_filename (folder, name, NULL);
      g_autofree char *target = g_file_read_link (link, NULL);

      if (target != NULL && g_str_has_prefix (target, search->mmap->path))
        fd = try_file (search, open_path ("%s", link), BY_MAPPING);
    }
  return fd;
}

static int
open_mapping (gint32 tid, const TachoMmapRecord *mmap)
{
  return open_path ("/proc/%d/map_files/%" G_GINT64_MODIFIER "x-%" G_GINT64_MODIFIER "x", tid,
                    mmap->runtime_addr, mmap->runtime_addr + mmap->size);
}

static int
try_as_user (Search *search, gint32 tid, int base_fd, const char *path)
{
  tacho_autofd int path_fd =
      *path != '\0' ? tacho_open_below (base_fd, path, 0) : tacho_dup (base_fd);
  guint64 device, inode;
  int fd;

  if ((path_fd >= 0 && faccessat (path_fd, "", R_OK, AT_EMPTY_PATH | AT_EACCESS) == 0) ||
      errno != EACCES)
    return -1;
  search->was_refused = TRUE;
  fd = tacho_open_as_user (tid, base_fd, path);
  if (fd >= 0 && !(tacho_proc_get_mapped_identity (fd, &device, &inode) &&
                   device == search->mmap->device && inode == search->mmap->inode))
    tacho_close (&fd);
  return fd;
}

static int
try_closed_mount (Search *search, gint32 tid, int root_fd)
{
  tacho_autofd int mapping_fd = open_mapping (tid, search->mmap);
  int fd = mapping_fd >= 0 ? try_as_user (search, tid, mapping_fd, "") : -1;

  return fd < 0 && root_fd >= 0 ? try_as_user (search, tid, root_fd, search->mmap->path) : fd;
}

int
tacho_open_mapped (gint32 tid, int root_fd, const TachoMmapRecord *mmap, gint64 mapped_ns,
                   TachoUnknown *reason)
{
  Search search = { .mmap = mmap, .mapped_ns = mapped_ns };
  int fd = try_file (&search, open_mapping (tid, mmap), BY_MAPPING);

  /* map_files takes privileges, and the exact bounds that the mapping has now. */
  if (fd < 0)
    fd = try_file (&search, open_path ("/proc/%d/exe", tid), BY_MAPPING);
  if (fd < 0 && root_fd >= 0)
    fd = try_path (&search, root_fd, BY_OWN_PATH);
  if (fd < 0)
    fd = try_path (&search, -1, BY_GUESS);
  if (fd < 0 && root_fd < 0)
    fd = try_system_root (&search);
  if (fd < 0)
    fd = try_descriptors (&search, tid);
  if (fd < 0)
    fd = try_closed_mount (&search, tid, root_fd);
  *reason = search.saw_other_file ? TACHO_UNKNOWN_FILE_CHANGED
            : search.was_refused  ? TACHO_UNKNOWN_FILE_CLOSED
                                  : TACHO_UNKNOWN_FILE_MISSING;
  return fd;
}

int
tacho_open_vdso (gint32 tid, const TachoMmapRecord *mmap)
{
  gboolean own = mmap->runtime_addr > G_MAXUINT32;
  g_autofree char *path = g_strdup_printf ("/proc/%d/mem", tid);
  g_autofree char *bytes = NULL;
  const void *image = GSIZE_TO_POINTER (getauxval (AT_SYSINFO_EHDR));
  int fd;

  if (mmap->size > MAX_VDSO_SIZE || mmap->file_offset != 0)
    return -1;
  if (!own)
    {
      tacho_autofd int memory_fd = open (path, O_RDONLY | O_CLOEXEC);

      image = bytes = g_malloc (mmap->size);
      if (tacho_pread_all (memory_fd, bytes, mmap->size, mmap->runtime_addr) != (gssize) mmap->size)
        return -1;
    }
  fd = memfd_create ("vdso", MFD_CLOEXEC);
  if (fd >= 0 && (image == NULL || !tacho_write_all (fd, image, mmap->size)))
    tacho_close (&fd);
  return fd;
}
