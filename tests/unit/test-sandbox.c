/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Enters the worker's sandbox in a child, which then tries this test's own files and process. */
#include "symbolizer/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_MEMORY (256 << 20)

#define assert_refused(call)                                                                       \
  G_STMT_START                                                                                     \
  {                                                                                                \
    g_assert_cmpint ((call), ==, -1);                                                              \
    g_assert_true (errno == EPERM || errno == EACCES);                                             \
  }                                                                                                \
  G_STMT_END

typedef void (*Probe) (pid_t parent);

/* Runs @probe in a folder that holds "plain", "history/segment" and "link" to the latter. */
static void
run_confined (Probe probe)
{
  g_autofree char *folder = g_dir_make_tmp ("tacho-XXXXXX", NULL);
  pid_t parent = getpid (), child;
  int status;

  g_assert_no_errno (chdir (folder));
  g_assert_no_errno (mkdir ("history", 0700));
  g_assert_no_errno (symlink ("history/segment", "link"));
  g_assert_true (g_file_set_contents ("history/segment", "secret", -1, NULL));
  g_assert_true (g_file_set_contents ("plain", "text", -1, NULL));

  child = fork ();
  if (child == 0)
    {
      g_assert_true (tacho_sandbox_enter ("history", MAX_MEMORY, NULL));
      probe (parent);
      _exit (0);
    }
  g_assert_cmpint (waitpid (child, &status, 0), ==, child);

  g_assert_no_errno (g_remove ("plain") | g_remove ("link") | g_remove ("history/segment"));
  g_assert_no_errno (g_remove ("history") | chdir ("/") | g_remove (folder));
  g_assert_cmpint (status, ==, 0);
}

static void
probe_files (pid_t parent)
{
  g_assert_no_errno (open ("plain", O_RDONLY));
  assert_refused (chmod ("history", 0777));
  assert_refused (unlink ("plain"));
  assert_refused (rename ("history", "moved"));
  assert_refused (link ("history/segment", "copy"));
  assert_refused (syscall (SYS_openat2, AT_FDCWD, "plain", (guint64[3]){ O_WRONLY }, 24));
  if (TACHO_SANITIZED)
    return;
  assert_refused (open ("plain", O_WRONLY));
  assert_refused (open ("plain", O_RDONLY | O_TRUNC));
  assert_refused (open ("new", O_RDONLY | O_CREAT, 0600));
}

static void
probe_processes (pid_t parent)
{
  char byte;
  struct iovec vector = { &byte, 1 };

  assert_refused (kill (parent, 0));
  assert_refused (tgkill (parent, parent, 0));
  assert_refused (fcntl (STDOUT_FILENO, F_SETOWN, parent));
  assert_refused (ptrace (PTRACE_SEIZE, parent, NULL, NULL));
  assert_refused (process_vm_readv (parent, &vector, 1, &vector, 1, 0));
  assert_refused (syscall (SYS_clone, SIGCHLD, 0, 0, 0, 0));
  assert_refused (execl ("/bin/false", "false", NULL));
  assert_refused (socket (AF_INET, SOCK_DGRAM, 0));
  assert_refused (socket (AF_UNIX, SOCK_STREAM, 0));
}

static gboolean
can_map (gsize size, int protection, int flags)
{
  return mmap (NULL, size, protection, flags | MAP_ANONYMOUS, -1, 0) != MAP_FAILED;
}

static void
probe_memory (pid_t parent)
{
  g_assert_true (can_map (MAX_MEMORY / 4, PROT_READ | PROT_WRITE, MAP_PRIVATE));
  g_assert_true (TACHO_SANITIZED || !can_map (MAX_MEMORY, PROT_READ | PROT_WRITE, MAP_PRIVATE));
  g_assert_false (can_map (1, PROT_READ | PROT_WRITE, MAP_SHARED));
  g_assert_false (can_map (1, PROT_READ | PROT_EXEC, MAP_PRIVATE));
  assert_refused (setrlimit (RLIMIT_DATA, &(struct rlimit){ RLIM_INFINITY, RLIM_INFINITY }));
}

static void
probe_hidden (pid_t parent)
{
  g_autofree char *memory = g_strdup_printf ("/proc/%d/mem", parent);

  assert_refused (open ("history", O_RDONLY));
  assert_refused (open ("history/segment", O_RDONLY));
  assert_refused (open ("link", O_RDONLY));
  assert_refused (open ("/proc/self/cwd/history/segment", O_RDONLY));
  assert_refused (open (memory, O_RDONLY));
  g_assert_no_errno (open ("/bin/sh", O_RDONLY));
}

static void
test_probe (gconstpointer probe)
{
  if ((Probe) probe == probe_hidden && !tacho_sandbox_has_landlock ())
    g_test_skip ("the kernel has no Landlock");
  else
    run_confined ((Probe) probe);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_data_func ("/sandbox/files", probe_files, test_probe);
  g_test_add_data_func ("/sandbox/processes", probe_processes, test_probe);
  g_test_add_data_func ("/sandbox/memory", probe_memory, test_probe);
  g_test_add_data_func ("/sandbox/hidden-folder", probe_hidden, test_probe);
  return g_test_run ();
}
