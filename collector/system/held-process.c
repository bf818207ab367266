/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/system/held-process.h"

#include "base/error.h"
#include "base/io.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/kcmp.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A status file with the kernel's maximum of 65,536 groups is below this. */
#define MAX_STATUS_SIZE (1024 * 1024)

struct TachoHeldProcess
{
  guint32 pid;
  int fd;
};

typedef struct
{
  guint64 uids[4]; /* real, effective, saved and file system */
  guint64 gids[4];
  guint64 capabilities;
  uid_t file_owner; /* root unless the thread is dumpable */
  gboolean has_memory;
} Credentials;

static gboolean
fail_gone (guint32 pid, GError **error)
{
  return tacho_fail (error, TACHO_ERROR_NOT_FOUND, "cannot sample pid %u: no such process", pid);
}

TachoHeldProcess *
tacho_held_process_open (guint32 pid, GError **error)
{
  g_autofree char *path = g_strdup_printf ("/proc/%u", pid);
  TachoHeldProcess process = { pid, open (path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) };

  if (process.fd >= 0)
    return g_memdup2 (&process, sizeof process);
  if (errno == ENOENT)
    fail_gone (pid, error);
  else
    tacho_fail_errno (error, errno, "cannot open %s", path);
  return NULL;
}

void
tacho_held_process_free (TachoHeldProcess *self)
{
  tacho_close (&self->fd);
  g_free (self);
}

gboolean
tacho_held_process_check_present (TachoHeldProcess *self, GError **error)
{
  struct stat status;

  return fstatat (self->fd, "status", &status, 0) == 0 || fail_gone (self->pid, error);
}

/* The kernel escapes line breaks in the thread's name, so no name can pose as a field. */
static gboolean
read_field (const char *text, const char *label, guint base, guint64 *values, guint count)
{
  const char *at = strstr (text, label);
  char *rest;

  if (at == NULL)
    return FALSE;
  at += strlen (label);
  for (guint i = 0; i < count; i++, at = rest)
    values[i] = g_ascii_strtoull (at, &rest, base);
  return TRUE;
}

static gboolean
read_credentials (int folder, const char *thread, Credentials *credentials)
{
  g_autofree char *path = g_strconcat (thread, "/status", NULL);
  tacho_autofd int fd = openat (folder, path, O_RDONLY | O_CLOEXEC);
  g_autofree char *text = g_malloc (MAX_STATUS_SIZE + 1);
  gssize size = fd >= 0 ? tacho_pread_all (fd, text, MAX_STATUS_SIZE, 0) : -1;
  struct stat status;

  if (size < 0 || fstat (fd, &status) < 0)
    return FALSE;
  text[size] = '\0';
  credentials->file_owner = status.st_uid;
  credentials->has_memory = strstr (text, "\nVmSize:") != NULL;
  return read_field (text, "\nUid:", 10, credentials->uids, 4) &&
         read_field (text, "\nGid:", 10, credentials->gids, 4) &&
         read_field (text, "\nCapPrm:", 16, &credentials->capabilities, 1);
}

/* Why a thread is not the user's own, or NULL. */
static const char *
find_objection (const Credentials *thread, guint32 uid, guint64 allowed_capabilities)
{
  if (thread->uids[0] != uid)
    return "it belongs to another user";
  for (guint i = 1; i < 4; i++)
    if (thread->uids[i] != uid || thread->gids[i] != thread->gids[0])
      return "it is setuid or setgid";
  if (thread->file_owner != uid)
    return "it is not dumpable";
  if (thread->capabilities & ~allowed_capabilities)
    return "it has capabilities";
  return NULL;
}

static guint64
get_allowed_capabilities (TachoHeldProcess *self, TachoHeldProcess *caller)
{
  Credentials credentials;

  /* Those of a rootless container count only inside it. */
  if (tacho_held_process_is_in_other_namespace (self, "user"))
    return G_MAXUINT64;
  if (caller == NULL || tacho_held_process_is_in_other_namespace (caller, "user") ||
      !read_credentials (caller->fd, ".", &credentials))
    return 0;
  return credentials.capabilities;
}

gboolean
tacho_held_process_check_owner (TachoHeldProcess *self, guint32 uid, TachoHeldProcess *caller,
                                GError **error)
{
  guint64 allowed = uid == 0 ? G_MAXUINT64 : get_allowed_capabilities (self, caller);
  int fd = openat (self->fd, "task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  DIR *threads = fd >= 0 ? fdopendir (fd) : NULL;
  const char *objection = NULL;
  const struct dirent *entry;
  gboolean any = FALSE;

  if (threads == NULL)
    {
      tacho_close (&fd);
      return fail_gone (self->pid, error);
    }
  while (objection == NULL && (entry = readdir (threads)) != NULL)
    {
      Credentials thread;

      /* A thread that has given up its memory, such as a main thread that left first, no longer
       * shows whether it was dumpable. */
      if (entry->d_name[0] != '.' && read_credentials (fd, entry->d_name, &thread) &&
          (thread.has_memory || thread.uids[0] != uid))
        {
          any = TRUE;
          objection = find_objection (&thread, uid, allowed);
        }
    }
  closedir (threads);
  if (objection != NULL)
    return tacho_fail (error, TACHO_ERROR_PERMISSION, "cannot sample pid %u: %s", self->pid,
                       objection);
  return any || fail_gone (self->pid, error);
}

gboolean
tacho_held_process_is_dumpable_by (TachoHeldProcess *self, guint32 uid)
{
  struct stat status;

  return fstatat (self->fd, "mem", &status, 0) == 0 && status.st_uid == uid;
}

gboolean
tacho_held_process_shares_memory (TachoHeldProcess *self)
{
  tacho_autofd int fd = openat (self->fd, "status", O_RDONLY | O_CLOEXEC);
  char text[1024] = "";
  guint64 parent;

  return tacho_pread_all (fd, text, sizeof text - 1, 0) > 0 &&
         read_field (text, "\nPPid:", 10, &parent, 1) &&
         syscall (SYS_kcmp, (pid_t) self->pid, (pid_t) parent, KCMP_VM, 0, 0) == 0;
}

int
tacho_held_process_open_memory (TachoHeldProcess *self)
{
  return openat (self->fd, "mem", O_RDONLY | O_CLOEXEC);
}

gboolean
tacho_held_process_is_in_other_namespace (TachoHeldProcess *self, const char *kind)
{
  g_autofree char *own_path = g_strconcat ("/proc/self/ns/", kind, NULL);
  g_autofree char *path = g_strconcat ("ns/", kind, NULL);
  struct stat own;
  struct stat other;

  return stat (own_path, &own) == 0 && fstatat (self->fd, path, &other, 0) == 0 &&
         own.st_ino != other.st_ino;
}
