/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/sandbox.h"

#include "base/error.h"
#include "base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/landlock.h>
#include <seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ACCESS_READ (LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR)

static gboolean
drop_capabilities (void)
{
  struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
  struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

  /* Emptying the permitted set empties the ambient one, and no_new_privs keeps them so. */
  return syscall (SYS_capset, &header, none) == 0 && prctl (PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl (PR_SET_DUMPABLE, 0, 0, 0, 0) == 0;
}

static gboolean
lower_limit (int resource, guint64 most)
{
  struct rlimit limit;

  if (getrlimit (resource, &limit) < 0)
    return FALSE;
  limit.rlim_cur = limit.rlim_max = MIN (limit.rlim_cur, most);
  return setrlimit (resource, &limit) == 0;
}

gboolean
tacho_sandbox_has_landlock (void)
{
  return syscall (SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION) > 0;
}

static void
allow_reading (int ruleset_fd, const char *path)
{
  tacho_autofd int fd = open (path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
  struct landlock_path_beneath_attr rule = { .parent_fd = fd };
  struct stat status;

  if (fd < 0 || fstat (fd, &status) < 0 || !(S_ISDIR (status.st_mode) || S_ISREG (status.st_mode)))
    return;
  rule.allowed_access = S_ISDIR (status.st_mode) ? ACCESS_READ : LANDLOCK_ACCESS_FS_READ_FILE;
  syscall (SYS_landlock_add_rule, ruleset_fd, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
}

/* Landlock can only allow. So this allows all that lies beside the way to @hidden_dir. */
static void
allow_reading_around (int ruleset_fd, const char *hidden_dir)
{
  g_autofree char *parent = g_path_get_dirname (hidden_dir);
  g_autoptr (GDir) siblings = NULL;
  const char *name;

  if (strcmp (parent, hidden_dir) == 0)
    return;
  allow_reading_around (ruleset_fd, parent);
  siblings = g_dir_open (parent, 0, NULL);
  while (siblings != NULL && (name = g_dir_read_name (siblings)) != NULL)
    {
      g_autofree char *path = g_build_filename (parent, name, NULL);

      if (strcmp (path, hidden_dir) != 0)
        allow_reading (ruleset_fd, path);
    }
}

/* Any Landlock domain also shuts /proc/PID/mem and /proc/PID/fd of all other processes. */
static gboolean
restrict_files (const char *hidden_dir)
{
  struct landlock_ruleset_attr ruleset = { .handled_access_fs = LANDLOCK_ACCESS_FS_EXECUTE };
  g_autofree char *real_dir = NULL;
  tacho_autofd int fd = -1;

  /* A list of what may be read cannot name the roots of future containers, and so costs their
   * debug files. It is left out where the folder's mode already keeps this process away. */
  if (hidden_dir != NULL && (access (hidden_dir, R_OK) == 0 || access (hidden_dir, X_OK) == 0))
    real_dir = realpath (hidden_dir, NULL);
  if (real_dir != NULL)
    ruleset.handled_access_fs |= ACCESS_READ;

  fd = (int) syscall (SYS_landlock_create_ruleset, &ruleset, sizeof ruleset, 0);
  if (fd < 0)
    return FALSE;
  if (real_dir != NULL)
    allow_reading_around (fd, real_dir);
  return syscall (SYS_landlock_restrict_self, fd, 0) == 0;
}

static const int plain_calls[] = {
  SCMP_SYS (access),
  SCMP_SYS (brk),
  SCMP_SYS (clock_gettime),
  SCMP_SYS (close),
  SCMP_SYS (dup),
  SCMP_SYS (dup2),
  SCMP_SYS (dup3),
  SCMP_SYS (exit),
  SCMP_SYS (exit_group),
  SCMP_SYS (faccessat),
  SCMP_SYS (fstat),
  SCMP_SYS (futex),
  SCMP_SYS (getcwd),
  SCMP_SYS (getdents64),
  SCMP_SYS (getpid),
  SCMP_SYS (getrandom),
  SCMP_SYS (gettid),
  SCMP_SYS (gettimeofday),
  SCMP_SYS (lseek),
  SCMP_SYS (madvise),
  SCMP_SYS (memfd_create),
  SCMP_SYS (mremap),
  SCMP_SYS (munmap),
  SCMP_SYS (newfstatat),
  SCMP_SYS (poll),
  SCMP_SYS (ppoll),
  SCMP_SYS (pread64),
  SCMP_SYS (read),
  SCMP_SYS (readlink),
  SCMP_SYS (readlinkat),
  SCMP_SYS (recvmsg),
  SCMP_SYS (restart_syscall),
  SCMP_SYS (rt_sigprocmask),
  SCMP_SYS (rt_sigreturn),
  SCMP_SYS (statx),
  SCMP_SYS (sysinfo),
  SCMP_SYS (write),
};

static const int sanitizer_calls[] = {
  SCMP_SYS (mkdir),       SCMP_SYS (open),        SCMP_SYS (openat), SCMP_SYS (rt_sigaction),
  SCMP_SYS (sched_yield), SCMP_SYS (sigaltstack), SCMP_SYS (stat),   SCMP_SYS (pipe2),
};

static const int fcntl_commands[] = { F_DUPFD_CLOEXEC, F_GETFD, F_SETFD, F_GETFL };

/* Returns a negative error number. */
static int
add_rules (scmp_filter_ctx filter)
{
  const int writing = O_ACCMODE | O_CREAT | O_TRUNC;
  int result = 0;

#define ALLOW(...)                                                                                 \
  (result = result < 0 ? result : seccomp_rule_add (filter, SCMP_ACT_ALLOW, __VA_ARGS__))

  for (gsize i = 0; i < G_N_ELEMENTS (plain_calls); i++)
    ALLOW (plain_calls[i], 0);
  for (gsize i = 0; i < G_N_ELEMENTS (sanitizer_calls) && TACHO_SANITIZED; i++)
    ALLOW (sanitizer_calls[i], 0);
  for (gsize i = 0; i < G_N_ELEMENTS (fcntl_commands); i++)
    ALLOW (SCMP_SYS (fcntl), 1, SCMP_A1 (SCMP_CMP_EQ, fcntl_commands[i], 0));
  ALLOW (SCMP_SYS (openat), 1, SCMP_A2 (SCMP_CMP_MASKED_EQ, writing, 0));
  ALLOW (SCMP_SYS (tgkill), 1, SCMP_A0 (SCMP_CMP_EQ, getpid (), 0));

  /* Shared memory would escape the limit on data. */
  ALLOW (SCMP_SYS (mmap), 2, SCMP_A2 (SCMP_CMP_MASKED_EQ, PROT_EXEC, 0),
         SCMP_A3 (SCMP_CMP_MASKED_EQ, MAP_SHARED | MAP_GROWSDOWN, 0));
  ALLOW (SCMP_SYS (mprotect), 1, SCMP_A2 (SCMP_CMP_MASKED_EQ, PROT_EXEC, 0));
#undef ALLOW
  return result;
}

static gboolean
restrict_calls (void)
{
  scmp_filter_ctx filter = seccomp_init (SCMP_ACT_ERRNO (EPERM));
  int result = filter != NULL ? add_rules (filter) : -ENOMEM;

  if (result == 0)
    result = seccomp_load (filter);
  seccomp_release (filter);
  errno = -result;
  return result == 0;
}

gboolean
tacho_sandbox_enter (const char *hidden_dir, guint64 max_memory, GError **error)
{
  if (!drop_capabilities ())
    return tacho_fail_errno (error, errno, "cannot give up privileges");
  if (!lower_limit (RLIMIT_CORE, 0) || !lower_limit (RLIMIT_FSIZE, max_memory) ||
      !(TACHO_SANITIZED || lower_limit (RLIMIT_DATA, max_memory)))
    return tacho_fail_errno (error, errno, "cannot limit memory");
  if (tacho_sandbox_has_landlock () && !restrict_files (hidden_dir))
    return tacho_fail_errno (error, errno, "cannot restrict access to files");
  if (!restrict_calls ())
    return tacho_fail_errno (error, errno, "cannot install a seccomp filter");
  return TRUE;
}
