/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/workers/client.h"

#include "base/error.h"
#include "base/io.h"
#include "base/ring.h"
#include "collector/workers/replies.h"
#include "collector/workers/worker-process.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>

#define TIMEOUT_MS 10000
#define INLINES_TIMEOUT_MS 120000
#define RING_SIZE (2 * TACHO_MAX_MAPPINGS * sizeof (TachoMapping))
#define READ_SIZE (32 * 1024)
#define MAX_READS_PER_DISPATCH 64

struct TachoWorker
{
  GPid pid;
  int socket_fd;
  int wake_fd;
  int reading_fd;
  int timer_fd;
  int epoll_fd;

  TachoRing *ring;
  gboolean has_unsubmitted;
  TachoReplies *replies;

  guint timeout_ms;
  gboolean timer_armed;
  TachoWatchdog watchdog;
  gboolean failed;
  guint32 culprit;
};

static gboolean
watch (TachoWorker *self, int fd)
{
  struct epoll_event event = { .events = EPOLLIN, .data.fd = fd };

  return epoll_ctl (self->epoll_fd, EPOLL_CTL_ADD, fd, &event) == 0;
}

static gboolean
open_channels (TachoWorker *self, int *other_socket_fd)
{
  int pair[2];

  if (socketpair (AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
    return FALSE;
  self->socket_fd = pair[0];
  *other_socket_fd = pair[1];
  self->wake_fd = eventfd (0, EFD_CLOEXEC | EFD_NONBLOCK);
  self->reading_fd = memfd_create ("tacho-reading", MFD_CLOEXEC);
  self->timer_fd = timerfd_create (CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
  self->epoll_fd = epoll_create1 (EPOLL_CLOEXEC);
  return self->wake_fd >= 0 && self->reading_fd >= 0 && self->timer_fd >= 0 &&
         self->epoll_fd >= 0 && ftruncate (self->reading_fd, sizeof (guint32)) == 0 &&
         watch (self, self->socket_fd) && watch (self, self->timer_fd);
}

TachoWorker *
tacho_worker_new (const TachoWorkerOptions *options, const TachoWorkerCallbacks *callbacks,
                  gpointer data, GError **error)
{
  g_autoptr (TachoWorker) self = g_new0 (TachoWorker, 1);
  tacho_autofd int other_socket_fd = -1;

  self->socket_fd = self->wake_fd = self->reading_fd = self->timer_fd = self->epoll_fd = -1;
  self->replies = tacho_replies_new (callbacks, data);
  self->timeout_ms = options->timeout_ms;
  if (self->timeout_ms == 0)
    self->timeout_ms = options->name_flags & TACHO_NAME_INLINES ? INLINES_TIMEOUT_MS : TIMEOUT_MS;

  self->ring = tacho_ring_new_queue (RING_SIZE, error);
  if (self->ring == NULL)
    return NULL;
  if (!open_channels (self, &other_socket_fd))
    {
      tacho_fail_errno (error, errno, "cannot start a worker");
      return NULL;
    }
  self->pid = tacho_worker_process_spawn (
      options,
      (int[]){ other_socket_fd, self->wake_fd, tacho_ring_get_fd (self->ring), self->reading_fd,
               options->stacks_fd > 0 ? options->stacks_fd : self->reading_fd },
      error);
  return self->pid != 0 ? g_steal_pointer (&self) : NULL;
}

void
tacho_worker_kill (TachoWorker *self)
{
  kill (self->pid, SIGKILL);
}

void
tacho_worker_free (TachoWorker *self)
{
  if (self == NULL)
    return;
  if (self->pid != 0)
    tacho_worker_process_end (self->pid, self->socket_fd);
  tacho_close (&self->socket_fd);
  tacho_close (&self->wake_fd);
  tacho_close (&self->reading_fd);
  tacho_close (&self->timer_fd);
  tacho_close (&self->epoll_fd);
  tacho_ring_free (self->ring);
  tacho_replies_free (self->replies);
  g_free (self);
}

/* Returns room for a request and @extra_size bytes after it. */
static TachoRequest *
reserve (TachoWorker *self, gsize extra_size)
{
  if (self->failed || tacho_replies_count_pending (self->replies) >= TACHO_MAX_PENDING_REQUESTS)
    return NULL;
  return tacho_ring_reserve (self->ring, sizeof (TachoRequest) + extra_size);
}

static gboolean
send_fds (TachoWorker *self, const int *fds, guint n_fds)
{
  union
  {
    struct cmsghdr header;
    char bytes[CMSG_SPACE (TACHO_MAX_REQUEST_FDS * sizeof (int))];
  } control = { .bytes = { 0 } };
  struct iovec byte = { &(char){ 0 }, 1 };
  struct msghdr message = { .msg_iov = &byte,
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = CMSG_SPACE (n_fds * sizeof (int)) };

  control.header.cmsg_len = CMSG_LEN (n_fds * sizeof (int));
  control.header.cmsg_level = SOL_SOCKET;
  control.header.cmsg_type = SCM_RIGHTS;
  memcpy (CMSG_DATA (&control.header), fds, n_fds * sizeof (int));
  return sendmsg (self->socket_fd, &message, MSG_DONTWAIT | MSG_NOSIGNAL) == 1;
}

static gboolean
queue (TachoWorker *self, TachoRequestType type, TachoRequest request, const int *fds,
       const void *extra, gsize extra_size)
{
  TachoRequest *slot = reserve (self, extra_size);

  if (slot == NULL)
    return FALSE;
  if (request.n_fds > 0 && !send_fds (self, fds, request.n_fds))
    {
      /* Only a full socket gets better with time. Otherwise the file counts as unopened. */
      if (errno == EAGAIN || (errno == ETOOMANYREFS && !tacho_worker_is_idle (self)))
        return FALSE;
      request.n_fds = 0;
    }
  *slot = request;
  if (extra_size > 0)
    memcpy (slot + 1, extra, extra_size);
  tacho_replies_expect (self->replies, type, &request, extra);
  tacho_ring_commit (self->ring, type, sizeof request + extra_size);
  self->has_unsubmitted = TRUE;
  return TRUE;
}

gboolean
tacho_worker_add_file (TachoWorker *self, guint32 file, int fd, int root_fd, const char *path)
{
  TachoRequest request = { .id = file, .n_fds = root_fd >= 0 ? 2 : 1 };

  return queue (self, TACHO_REQUEST_ADD_FILE, request, (int[]){ fd, root_fd }, path,
                strnlen (path, PATH_MAX));
}

gboolean
tacho_worker_drop_file (TachoWorker *self, guint32 file)
{
  return queue (self, TACHO_REQUEST_DROP_FILE, (TachoRequest){ .id = file }, NULL, NULL, 0);
}

gboolean
tacho_worker_set_space (TachoWorker *self, guint32 space, const TachoMapping *mappings,
                        guint n_mappings, TachoKept kept)
{
  TachoRequest request = { .id = space,
                           .kept = kept,
                           .n_mappings = MIN (n_mappings, TACHO_MAX_MAPPINGS) };

  return queue (self, TACHO_REQUEST_SET_SPACE, request, NULL, mappings,
                request.n_mappings * sizeof *mappings);
}

gboolean
tacho_worker_drop_space (TachoWorker *self, guint32 space)
{
  return queue (self, TACHO_REQUEST_DROP_SPACE, (TachoRequest){ .id = space }, NULL, NULL, 0);
}

gboolean
tacho_worker_add_jit (TachoWorker *self, guint32 space, int fd, TachoJitFormat format)
{
  TachoRequest request = { .id = space, .n_fds = 1, .jit_format = format };

  return queue (self, TACHO_REQUEST_ADD_JIT, request, &fd, NULL, 0);
}

gboolean
tacho_worker_add_memory (TachoWorker *self, guint32 space, int fd)
{
  TachoRequest request = { .id = space, .n_fds = 1 };

  return queue (self, TACHO_REQUEST_ADD_MEMORY, request, &fd, NULL, 0);
}

gboolean
tacho_worker_unwind (TachoWorker *self, guint64 cookie, guint32 space, guint32 slot, gint64 time_ns,
                     guint32 offset)
{
  TachoRequest request = {
    .cookie = cookie, .id = space, .time_ns = time_ns, .offset = offset, .slot = slot
  };

  return queue (self, TACHO_REQUEST_UNWIND, request, NULL, NULL, 0);
}

gboolean
tacho_worker_name (TachoWorker *self, guint64 cookie, guint32 file, guint64 elf_addr)
{
  TachoRequest request = { .cookie = cookie, .id = file, .addr = elf_addr };

  return queue (self, TACHO_REQUEST_NAME, request, NULL, NULL, 0);
}

gboolean
tacho_worker_name_jit (TachoWorker *self, guint64 cookie, guint32 space, guint32 jit_entry,
                       guint64 runtime_addr)
{
  TachoRequest request = {
    .cookie = cookie, .id = space, .addr = runtime_addr, .jit_entry = jit_entry
  };

  return queue (self, TACHO_REQUEST_NAME_JIT, request, NULL, NULL, 0);
}

gboolean
tacho_worker_check_mapping (TachoWorker *self, guint64 cookie, guint32 file, guint64 file_offset,
                            guint64 size)
{
  TachoRequest request = { .cookie = cookie, .id = file, .addr = file_offset, .size = size };

  return queue (self, TACHO_REQUEST_CHECK_MAPPING, request, NULL, NULL, 0);
}

gboolean
tacho_worker_locate (TachoWorker *self, guint64 cookie, guint32 file, guint64 file_offset)
{
  TachoRequest request = { .cookie = cookie, .id = file, .addr = file_offset };

  return queue (self, TACHO_REQUEST_LOCATE, request, NULL, NULL, 0);
}

gboolean
tacho_worker_list (TachoWorker *self, guint64 cookie, guint32 file, guint64 elf_addr)
{
  TachoRequest request = { .cookie = cookie, .id = file, .addr = elf_addr };

  return queue (self, TACHO_REQUEST_LIST, request, NULL, NULL, 0);
}

static void
arm_timer (TachoWorker *self)
{
  guint tick_ms = MAX (self->timeout_ms / TACHO_WATCHDOG_TICKS, 1);
  struct itimerspec once = { .it_value = { tick_ms / 1000, tick_ms % 1000 * 1000000L } };

  if (!self->timer_armed)
    self->timer_armed = timerfd_settime (self->timer_fd, 0, &once, NULL) == 0;
}

void
tacho_worker_submit (TachoWorker *self)
{
  if (!self->has_unsubmitted)
    return;
  self->has_unsubmitted = FALSE;
  eventfd_write (self->wake_fd, 1);
  arm_timer (self);
}

int
tacho_worker_get_fd (TachoWorker *self)
{
  return self->epoll_fd;
}

void
tacho_worker_wait (TachoWorker *self, int timeout_ms)
{
  tacho_worker_submit (self);
  if (!self->failed)
    poll (&(struct pollfd){ .fd = self->epoll_fd, .events = POLLIN }, 1, timeout_ms);
}

static gboolean
read_replies (TachoWorker *self)
{
  guint8 buffer[READ_SIZE];
  gssize size = sizeof buffer;

  for (guint i = 0; i < MAX_READS_PER_DISPATCH && size == sizeof buffer; i++)
    {
      size = recv (self->socket_fd, buffer, sizeof buffer, MSG_DONTWAIT);
      if (size < 0)
        return errno == EAGAIN || errno == EINTR;
      if (size == 0 || !tacho_replies_feed (self->replies, buffer, (gsize) size))
        return FALSE;
    }
  return TRUE;
}

static gboolean
check_progress (TachoWorker *self)
{
  guint64 expirations;

  if (!self->timer_armed || read (self->timer_fd, &expirations, sizeof expirations) < 0)
    return TRUE;
  self->timer_armed = FALSE;
  if (tacho_worker_is_idle (self))
    return TRUE;
  tacho_worker_submit (self);
  arm_timer (self);
  return !tacho_worker_process_is_hung (
      self->pid, &self->watchdog, tacho_replies_count_handled (self->replies), self->timeout_ms);
}

gboolean
tacho_worker_dispatch (TachoWorker *self, guint32 *culprit)
{
  if (!self->failed && !(read_replies (self) && check_progress (self)))
    {
      guint32 file = 0;

      self->failed = TRUE;
      if (tacho_pread_all (self->reading_fd, &file, sizeof file, 0) == sizeof file &&
          tacho_replies_knows_file (self->replies, file))
        self->culprit = file;
    }
  if (culprit != NULL)
    *culprit = self->culprit;
  return !self->failed;
}

gboolean
tacho_worker_is_idle (TachoWorker *self)
{
  return tacho_replies_count_pending (self->replies) == 0;
}

GPid
tacho_worker_get_pid (TachoWorker *self)
{
  return self->pid;
}
