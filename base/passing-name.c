/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/passing-name.h"

#include "base/io.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

struct TachoPassingName
{
  char *path;
  pid_t remover;
  int socket_fd; /* the remover acts when this is closed */
};

G_GNUC_NORETURN static void
run_remover (int socket_fd, const char *path)
{
  char byte = 0;

  /* A session of its own spares it the signals that go to the whole process group. */
  setsid ();
  dup2 (socket_fd, STDIN_FILENO);
  closefrom (STDERR_FILENO + 1);
  send (STDIN_FILENO, &byte, 1, MSG_NOSIGNAL);
  TEMP_FAILURE_RETRY (recv (STDIN_FILENO, &byte, 1, 0));
  unlink (path);
  _exit (0);
}

TachoPassingName *
tacho_passing_name_new (const char *folder)
{
  g_autofree char *uuid = g_uuid_string_random ();
  g_autofree char *path = g_strdup_printf ("%s/.tacho-%s", folder, uuid);
  TachoPassingName *self;
  int fds[2] = { -1, -1 };
  pid_t pid = socketpair (AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds) == 0 ? fork () : -1;
  char ready;

  if (pid == 0)
    {
      close (fds[0]);
      run_remover (fds[1], path);
    }
  tacho_close (&fds[1]);
  if (pid < 0)
    {
      tacho_close (&fds[0]);
      return NULL;
    }
  TEMP_FAILURE_RETRY (recv (fds[0], &ready, 1, 0));
  self = g_new (TachoPassingName, 1);
  *self = (TachoPassingName){ g_steal_pointer (&path), pid, fds[0] };
  return self;
}

void
tacho_passing_name_free (TachoPassingName *self)
{
  /* Closing is not enough while a child that was forked since has a copy of the socket. */
  shutdown (self->socket_fd, SHUT_WR);
  tacho_close (&self->socket_fd);
  TEMP_FAILURE_RETRY (waitpid (self->remover, NULL, 0));
  g_free (self->path);
  g_free (self);
}

const char *
tacho_passing_name_get_path (const TachoPassingName *self)
{
  return self->path;
}
