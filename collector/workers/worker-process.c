/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/workers/worker-process.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/io.h"
#include "collector/system/child.h"
#include "collector/system/proc.h"
#include "config.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#define PROGRAM "tacho-worker"
#define N_PASSED_FDS (TACHO_WORKER_N_FDS - TACHO_WORKER_FD_SOCKET)
#define EXIT_TIMEOUT_MS 1000
#define SMALLEST_FD_TABLE 64 /* the kernel copies that many, whatever range is closed */

gboolean
tacho_worker_process_check_program (GError **error)
{
  g_autofree char *program = tacho_find_own_program (PROGRAM, TACHO_LIBEXECDIR);

  return access (program, X_OK) == 0 ||
         tacho_fail (error, TACHO_ERROR_FAILED,
                     "cannot run %s, which unwinds and names the stacks: %s; install tacho again, "
                     "or put " PROGRAM " beside this program",
                     program, g_strerror (errno));
}

static GStrv
make_arguments (const TachoWorkerOptions *options)
{
  GPtrArray *words = g_ptr_array_new ();

  g_ptr_array_add (words, tacho_find_own_program (PROGRAM, TACHO_LIBEXECDIR));
  g_ptr_array_add (words, g_strdup (TACHO_PROTOCOL));
  g_ptr_array_add (words, g_strdup_printf ("%u", options->unwind));
  g_ptr_array_add (words, g_strdup_printf ("%u", options->name_flags));
  g_ptr_array_add (words, g_strdup (options->hidden_dir != NULL ? options->hidden_dir : ""));
  for (const char *const *dir = options->debug_dirs; dir != NULL && *dir != NULL; dir++)
    g_ptr_array_add (words, g_strdup (*dir));
  g_ptr_array_add (words, NULL);
  return (GStrv) g_ptr_array_free (words, FALSE);
}

/* The rest of the environment may hold secrets. */
static GStrv
make_environment (void)
{
  static const char *const kept[] = { "LD_LIBRARY_PATH", "G_DEBUG",      "G_SLICE",
                                      "ASAN_OPTIONS",    "TSAN_OPTIONS", "UBSAN_OPTIONS" };
  GStrv environment = g_new0 (char *, 1);

  for (gsize i = 0; i < G_N_ELEMENTS (kept); i++)
    if (g_getenv (kept[i]) != NULL)
      environment = g_environ_setenv (environment, kept[i], g_getenv (kept[i]), TRUE);
  return environment;
}

/* Descriptors for the workers pass through these numbers, which are reserved before any other file
 * is opened. So is the rest of the smallest table, which thus has no profiled program's file. */
static int low_fds[N_PASSED_FDS];
static int placeholder_fd;
static GMutex low_fds_lock;

static __attribute__ ((constructor)) void
reserve_low_fds (void)
{
  tacho_autofd int fd = eventfd (0, EFD_CLOEXEC);
  long n_spare = MIN (SMALLEST_FD_TABLE, sysconf (_SC_OPEN_MAX) / 16);
  int last;

  placeholder_fd = fcntl (fd, F_DUPFD_CLOEXEC, TACHO_WORKER_FD_SOCKET);
  tacho_close (&fd);
  for (int i = 0; i < N_PASSED_FDS; i++)
    last = low_fds[i] = fcntl (placeholder_fd, F_DUPFD_CLOEXEC, TACHO_WORKER_FD_SOCKET);
  while (last >= 0 && last < n_spare - 1)
    last = fcntl (placeholder_fd, F_DUPFD_CLOEXEC, TACHO_WORKER_FD_SOCKET);
}

typedef struct
{
  char **arguments;
  GPid pid;
} Launch;

/* A child closes the descriptors that it inherits, and closing one on a dead mount hangs. So this
 * thread first takes a table of descriptors that has only the low ones. Returns an error number. */
static gpointer
run_launch (gpointer data)
{
  static const int ignored[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                 SIGPIPE, SIGUSR1, SIGUSR2, SIGTSTP };
  g_auto (GStrv) environment = make_environment ();
  Launch *launch = data;
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  sigset_t blocked;
  int result;

  close_range ((guint) low_fds[N_PASSED_FDS - 1] + 1, G_MAXUINT, CLOSE_RANGE_UNSHARE);
  posix_spawn_file_actions_init (&actions);
  for (int i = 0; i < N_PASSED_FDS; i++)
    posix_spawn_file_actions_adddup2 (&actions, low_fds[i], TACHO_WORKER_FD_SOCKET + i);
  posix_spawn_file_actions_addclosefrom_np (&actions, TACHO_WORKER_N_FDS);
  posix_spawn_file_actions_addopen (&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen (&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);

  /* After Ctrl-C, or SIGTERM to the whole unit, the parent still needs its last stacks. */
  sigemptyset (&blocked);
  for (gsize i = 0; i < G_N_ELEMENTS (ignored); i++)
    sigaddset (&blocked, ignored[i]);
  posix_spawnattr_init (&attributes);
  posix_spawnattr_setsigmask (&attributes, &blocked);
  posix_spawnattr_setflags (&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID);

  result = posix_spawn (&launch->pid, launch->arguments[0], &actions, &attributes,
                        launch->arguments, environment);
  posix_spawnattr_destroy (&attributes);
  posix_spawn_file_actions_destroy (&actions);
  return GINT_TO_POINTER (result);
}

/* Returns an error number. */
static int
spawn (Launch *launch, const int *fds)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&low_fds_lock);
  GThread *thread = NULL;
  int result = 0;

  for (int i = 0; i < N_PASSED_FDS; i++)
    if (dup3 (fds[i], low_fds[i], O_CLOEXEC) < 0)
      result = errno;
  if (result == 0)
    {
      thread = g_thread_try_new ("tacho-launcher", run_launch, launch, NULL);
      result = thread != NULL ? GPOINTER_TO_INT (g_thread_join (thread)) : EAGAIN;
    }
  for (int i = 0; i < N_PASSED_FDS; i++)
    dup3 (placeholder_fd, low_fds[i], O_CLOEXEC);
  return result;
}

GPid
tacho_worker_process_spawn (const TachoWorkerOptions *options, const int *fds, GError **error)
{
  g_auto (GStrv) arguments = make_arguments (options);
  Launch launch = { arguments, 0 };
  int result = spawn (&launch, fds);

  /* It inherits the priority of the pipeline thread. Nothing waits for DWARF, so that gets less. */
  if (result == 0 && (options->name_flags & TACHO_NAME_INLINES))
    setpriority (PRIO_PROCESS, (id_t) launch.pid, getpriority (PRIO_PROCESS, (id_t) getpid ()));
  if (result == ENOENT)
    tacho_fail (error, TACHO_ERROR_FAILED, "cannot find %s; install tacho again", arguments[0]);
  else if (result != 0)
    tacho_fail (error, TACHO_ERROR_FAILED, "cannot start %s: %s", arguments[0],
                g_strerror (result));
  return result == 0 ? launch.pid : 0;
}

static gint64
get_cpu_ns (GPid pid)
{
  struct timespec time;
  clockid_t clock;

  if (clock_getcpuclockid (pid, &clock) != 0 || clock_gettime (clock, &time) != 0)
    return 0;
  return time.tv_sec * TACHO_NS_PER_SECOND + time.tv_nsec;
}

gboolean
tacho_worker_process_is_hung (GPid pid, TachoWatchdog *watchdog, guint64 progress, guint timeout_ms)
{
  gint64 cpu_ns = get_cpu_ns (pid);

  if (progress != watchdog->progress)
    {
      *watchdog = (TachoWatchdog){ progress, cpu_ns, cpu_ns, 0 };
      return FALSE;
    }
  watchdog->blocked_ticks = cpu_ns == watchdog->last_cpu_ns ? watchdog->blocked_ticks + 1 : 0;
  watchdog->last_cpu_ns = cpu_ns;
  return watchdog->blocked_ticks >= TACHO_WATCHDOG_TICKS ||
         cpu_ns - watchdog->progress_cpu_ns >= timeout_ms * TACHO_NS_PER_MS;
}

gboolean
tacho_worker_process_lacks_cpu (GPid pid, gint64 *first_cpu_ns, gint64 enough_ns)
{
  gint64 cpu_ns = get_cpu_ns (pid);
  TachoProcStat stat;

  if (*first_cpu_ns == 0)
    *first_cpu_ns = cpu_ns;
  return cpu_ns - *first_cpu_ns < enough_ns && tacho_proc_read_stat (pid, &stat) &&
         stat.is_runnable;
}

void
tacho_worker_process_end (GPid pid, int socket_fd)
{
  struct pollfd hangup = { .fd = socket_fd };

  kill (pid, SIGKILL);
  if (poll (&hangup, 1, EXIT_TIMEOUT_MS) > 0)
    tacho_reap_child (pid);
  else
    tacho_end_child (pid);
}
