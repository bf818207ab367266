/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/record/child.h"

#include "base/error.h"
#include "base/io.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

struct TachoChild
{
  gint32 pid;
  const char *program;
  int socket_fd; /* carries the release one way, and the errno of a failed exec the other */
  gboolean is_running;
  gboolean has_ended;
  int status;
};

G_GNUC_NORETURN static void
run_child (int socket_fd, char **argv)
{
  char go;

  if (TEMP_FAILURE_RETRY (read (socket_fd, &go, 1)) == 1)
    {
      int errnum;

      execvp (argv[0], argv);
      errnum = errno;
      tacho_write_all (socket_fd, &errnum, sizeof errnum);
    }
  _exit (127);
}

TachoChild *
tacho_child_fork (char **argv, int stdout_fd, GError **error)
{
  g_autoptr (TachoChild) self = g_new0 (TachoChild, 1);
  int fds[2] = { -1, -1 };

  /* If our own parent left this ignored, the kernel would discard the command's status. */
  signal (SIGCHLD, SIG_DFL);
  self->program = argv[0];
  self->pid = socketpair (AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds) == 0 ? fork () : -1;
  if (self->pid == 0)
    {
      close (fds[0]);
      dup2 (stdout_fd, STDOUT_FILENO);
      run_child (fds[1], argv);
    }
  self->socket_fd = fds[0];
  tacho_close (&fds[1]);
  if (self->pid < 0)
    {
      tacho_fail_errno (error, errno, "cannot start %s", argv[0]);
      return NULL;
    }
  return g_steal_pointer (&self);
}

void
tacho_child_free (TachoChild *self)
{
  tacho_close (&self->socket_fd);
  if (self->pid > 0)
    waitpid (self->pid, NULL, self->is_running ? WNOHANG : 0);
  g_free (self);
}

const gint32 *
tacho_child_get_pid (const TachoChild *self)
{
  return &self->pid;
}

gboolean
tacho_child_release (TachoChild *self, GError **error)
{
  int errnum = 0;

  if (send (self->socket_fd, "", 1, MSG_NOSIGNAL) != 1)
    return tacho_fail (error, TACHO_ERROR_FAILED, "%s was killed before it started", self->program);
  self->is_running = TEMP_FAILURE_RETRY (read (self->socket_fd, &errnum, sizeof errnum)) <= 0;
  if (errnum == ENOENT && strchr (self->program, '/') == NULL)
    return tacho_fail (error, TACHO_ERROR_NOT_FOUND, "cannot run %s: command not found in PATH",
                       self->program);
  return self->is_running || tacho_fail_errno (error, errnum, "cannot run %s", self->program);
}

gboolean
tacho_child_has_ended (TachoChild *self)
{
  siginfo_t info = { 0 };

  if (!self->has_ended &&
      waitid (P_PID, (id_t) self->pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid != 0)
    {
      self->has_ended = TRUE;
      self->status = info.si_code == CLD_EXITED ? info.si_status : 128 + info.si_status;
    }
  return self->has_ended;
}

int
tacho_child_get_status (const TachoChild *self)
{
  return self->status;
}

void
tacho_child_signal (TachoChild *self, int number)
{
  kill (self->pid, number);
}
