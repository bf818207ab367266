/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/files/open-as-user.h"

#include "base/io.h"
#include "collector/files/open-mapped.h"
#include "collector/system/child.h"

#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define TIMEOUT_MS 700

/* The only descriptors of the child. */
enum
{
  FD_FILE,
  FD_SOCKET,
  N_FDS,
};

typedef struct
{
  struct msghdr header;
  struct iovec data;
  char byte;
  _Alignas(struct cmsghdr) char control[CMSG_SPACE (sizeof (int))];
} Message;

static struct msghdr *
init_message (Message *self)
{
  *self = (Message){ .data = { &self->byte, 1 },
                     .header = { .msg_iov = &self->data,
                                 .msg_iovlen = 1,
                                 .msg_control = self->control,
                                 .msg_controllen = sizeof self->control } };
  return &self->header;
}

static gboolean
keep_only (int base_fd, int socket_fd)
{
  socket_fd = fcntl (socket_fd, F_DUPFD, N_FDS);
  return dup2 (base_fd, FD_FILE) >= 0 && dup2 (socket_fd, FD_SOCKET) >= 0 &&
         close_range (N_FDS, ~0U, 0) == 0;
}

/* The child has a copy of root's memory. Capabilities that are permitted, though not in effect,
 * keep the user from tracing it whatever fs.suid_dumpable says. */
static gboolean
become (const struct stat *user)
{
  return prctl (PR_SET_KEEPCAPS, 1) == 0 && setgroups (0, NULL) == 0 &&
         setresgid (user->st_gid, user->st_gid, user->st_gid) == 0 &&
         setresuid (user->st_uid, user->st_uid, user->st_uid) == 0 &&
         prctl (PR_SET_PDEATHSIG, SIGKILL) == 0;
}

static void
open_and_send (const char *path)
{
  Message message;
  struct cmsghdr *control = CMSG_FIRSTHDR (init_message (&message));
  struct stat status;
  int fd;

  if ((*path != '\0' && dup2 (tacho_open_below (FD_FILE, path, 0), FD_FILE) < 0) ||
      fstat (FD_FILE, &status) != 0 || !S_ISREG (status.st_mode) ||
      (fd = open ("/proc/self/fd/0", O_RDONLY | O_NONBLOCK)) < 0)
    return;
  control->cmsg_len = CMSG_LEN (sizeof fd);
  control->cmsg_level = SOL_SOCKET;
  control->cmsg_type = SCM_RIGHTS;
  memcpy (CMSG_DATA (control), &fd, sizeof fd);
  sendmsg (FD_SOCKET, &message.header, MSG_NOSIGNAL);
}

static int
receive (int socket_fd)
{
  Message message;
  int fd = -1;

  if (recvmsg (socket_fd, init_message (&message), MSG_DONTWAIT | MSG_CMSG_CLOEXEC) == 1 &&
      message.header.msg_controllen >= CMSG_LEN (sizeof fd))
    memcpy (&fd, CMSG_DATA ((struct cmsghdr *) (void *) message.control), sizeof fd);
  return fd;
}

/* FUSE compares the real, effective and saved IDs. A thread with all of those would let the user
 * kill this whole process, so a child does it. */
int
tacho_open_as_user (gint32 tid, int base_fd, const char *path)
{
  g_autofree char *folder = g_strdup_printf ("/proc/%d", tid);
  sigset_t all, before;
  struct stat user;
  int sockets[2], fd;
  pid_t child;

  if (base_fd < 0 || geteuid () != 0 || stat (folder, &user) != 0 || user.st_uid == 0 ||
      socketpair (AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) != 0)
    return -1;
  sigfillset (&all);
  pthread_sigmask (SIG_SETMASK, &all, &before);
  if ((child = fork ()) == 0)
    {
      if (keep_only (base_fd, sockets[1]) && become (&user))
        open_and_send (path);
      _exit (0);
    }
  pthread_sigmask (SIG_SETMASK, &before, NULL);
  tacho_close (&sockets[1]);

  /* Her mount may never answer, and other users' files wait behind this one. */
  poll (&(struct pollfd){ sockets[0], POLLIN, 0 }, 1, TIMEOUT_MS);
  fd = receive (sockets[0]);
  tacho_close (&sockets[0]);
  if (child > 0)
    tacho_end_child (child);
  return fd;
}
