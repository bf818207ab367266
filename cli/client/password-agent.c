/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/client/password-agent.h"

#include "base/io.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define REGISTER_TIMEOUT_MS 10000

struct TachoPasswordAgent
{
  GPid pid;
};

/* `tacho record` blocks the signals that must end the agent. */
static void
prepare_child (gpointer data)
{
  sigset_t none;

  sigemptyset (&none);
  sigprocmask (SIG_SETMASK, &none, NULL);
  prctl (PR_SET_PDEATHSIG, SIGTERM);
}

TachoPasswordAgent *
tacho_password_agent_start (void)
{
  const char *const argv[] = { "pkttyagent", "--fallback", "--notify-fd", "3", NULL };
  const int notify_fd = 3;
  TachoPasswordAgent agent;
  gboolean started;
  int ready[2];

  if (!isatty (STDIN_FILENO) || pipe2 (ready, O_CLOEXEC) < 0)
    return NULL;
  started = g_spawn_async_with_pipes_and_fds (
      NULL, argv, NULL,
      G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CHILD_INHERITS_STDIN, prepare_child,
      NULL, -1, STDERR_FILENO, -1, &ready[1], &notify_fd, 1, &agent.pid, NULL, NULL, NULL, NULL);
  tacho_close (&ready[1]);
  if (started)
    poll (&(struct pollfd){ .fd = ready[0], .events = POLLIN }, 1, REGISTER_TIMEOUT_MS);
  tacho_close (&ready[0]);
  return started ? g_memdup2 (&agent, sizeof agent) : NULL;
}

void
tacho_password_agent_stop (TachoPasswordAgent *self)
{
  kill (self->pid, SIGTERM);
  waitpid (self->pid, NULL, 0);
  g_free (self);
}
