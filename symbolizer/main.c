/* SPDX-License-Identifier: GPL-2.0-or-later */
/* tacho-worker: the confined process that parses profiled programs' files. */
#include "base/error.h"
#include "base/io.h"
#include "symbolizer/arch/arch.h"
#include "symbolizer/sandbox.h"
#include "symbolizer/server.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#define MAX_MEMORY (G_GUINT64_CONSTANT (2) << 30)
#define MAX_INLINES_MEMORY (G_GUINT64_CONSTANT (16) << 30)

static void
exit_if_orphaned (int signal_number)
{
  int saved_errno = errno;

  /* NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): POSIX allows poll in a handler */
  if (poll (&(struct pollfd){ .fd = TACHO_WORKER_FD_SOCKET }, 1, 0) > 0)
    _exit (EXIT_SUCCESS);
  errno = saved_errno;
}

/* A worker that a file has sent into a loop must not outlive the parent that would kill it. */
static void
watch_parent (void)
{
  struct sigaction action = { .sa_handler = exit_if_orphaned, .sa_flags = SA_RESTART };
  struct itimerval each_cpu_second = { { 1, 0 }, { 1, 0 } };

  sigaction (SIGPROF, &action, NULL);
  setitimer (ITIMER_PROF, &each_cpu_second, NULL);
}

static gboolean
run (const TachoWorkerOptions *options, GError **error)
{
  g_autoptr (TachoRing) ring = tacho_ring_map_queue (TACHO_WORKER_FD_QUEUE, error);
  gboolean inlines = (options->name_flags & TACHO_NAME_INLINES) != 0;
  void *reading, *stacks;

  if (ring == NULL)
    return FALSE;
  reading =
      mmap (NULL, sizeof (guint32), PROT_READ | PROT_WRITE, MAP_SHARED, TACHO_WORKER_FD_READING, 0);
  stacks = mmap (NULL, (gsize) lseek (TACHO_WORKER_FD_STACKS, 0, SEEK_END), PROT_READ, MAP_SHARED,
                 TACHO_WORKER_FD_STACKS, 0);
  if (reading == MAP_FAILED || stacks == MAP_FAILED)
    return tacho_fail_errno (error, errno, "cannot map the memory shared with the parent");
  close (TACHO_WORKER_FD_QUEUE);
  close (TACHO_WORKER_FD_READING);
  close (TACHO_WORKER_FD_STACKS);

  if (options->name_flags & TACHO_NAME_INSTRUCTIONS)
    tacho_arch_prepare_formats ();
  tacho_raise_fd_limit ();
  watch_parent ();
  if (!tacho_sandbox_enter (options->hidden_dir, inlines ? MAX_INLINES_MEMORY : MAX_MEMORY, error))
    return FALSE;

  /* The parent's terminal or journal is no place for a process that a file may take over. */
  if (!TACHO_SANITIZED)
    dup2 (STDOUT_FILENO, STDERR_FILENO);
  tacho_serve (options, ring, stacks, reading);
  return TRUE;
}

int
main (int argc, char **argv)
{
  g_autoptr (GError) error = NULL;
  TachoWorkerOptions options = { 0 };

  if (argc < TACHO_WORKER_N_ARGS || strcmp (argv[1], TACHO_PROTOCOL) != 0)
    {
      fputs ("tacho-worker: only tacho and tachod of the same version can start this program; "
             "after an upgrade, restart sysprof.service\n",
             stderr);
      return 2;
    }
  options.unwind = strtoul (argv[TACHO_WORKER_ARG_UNWIND], NULL, 10);
  options.name_flags = strtoul (argv[TACHO_WORKER_ARG_NAME_FLAGS], NULL, 10);
  options.debug_dirs = (const char *const *) argv + TACHO_WORKER_N_ARGS;
  if (argv[TACHO_WORKER_ARG_HIDDEN_DIR][0] != '\0')
    options.hidden_dir = argv[TACHO_WORKER_ARG_HIDDEN_DIR];

  if (!run (&options, &error))
    {
      fprintf (stderr, "tacho-worker: %s\n", error->message);
      return EXIT_FAILURE;
    }

  /* LeakSanitizer's exit handler would try to trace this process, which the sandbox refuses. */
  _exit (EXIT_SUCCESS);
}
