/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/sampling/batch-clock.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/io.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#define SOON_NS (50 * TACHO_NS_PER_MS)

struct TachoBatchClock
{
  gint64 period_ns;
  int epoll_fd;
  int timer_fd;
  int event_fd;

  /* Atomic. */
  gint is_wanted;
  gint is_hurried;
  gint n_expected;
};

static gboolean
watch (TachoBatchClock *self, int fd)
{
  struct epoll_event event = { EPOLLIN | EPOLLET, { .fd = fd } };

  return epoll_ctl (self->epoll_fd, EPOLL_CTL_ADD, fd, &event) == 0;
}

TachoBatchClock *
tacho_batch_clock_new (gint64 period_ns, GError **error)
{
  TachoBatchClock *self = g_new0 (TachoBatchClock, 1);

  self->period_ns = period_ns;
  self->epoll_fd = epoll_create1 (EPOLL_CLOEXEC);
  self->timer_fd = timerfd_create (CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
  self->event_fd = eventfd (0, EFD_CLOEXEC | EFD_NONBLOCK);
  if (watch (self, self->timer_fd) && watch (self, self->event_fd))
    return self;
  tacho_fail_errno (error, errno, "cannot set up the sampler's timer");
  tacho_batch_clock_free (self);
  return NULL;
}

void
tacho_batch_clock_free (TachoBatchClock *self)
{
  tacho_close (&self->epoll_fd);
  tacho_close (&self->timer_fd);
  tacho_close (&self->event_fd);
  g_free (self);
}

static void
set_timer (TachoBatchClock *self, gint64 first_ns)
{
  struct itimerspec times = {
    { self->period_ns / TACHO_NS_PER_SECOND, self->period_ns % TACHO_NS_PER_SECOND },
    { first_ns / TACHO_NS_PER_SECOND, first_ns % TACHO_NS_PER_SECOND },
  };

  timerfd_settime (self->timer_fd, 0, &times, NULL);
}

void
tacho_batch_clock_start (TachoBatchClock *self)
{
  set_timer (self, self->period_ns);
}

void
tacho_batch_clock_watch (TachoBatchClock *self, int fd)
{
  watch (self, fd);
}

void
tacho_batch_clock_want_now (TachoBatchClock *self)
{
  if (g_atomic_int_compare_and_exchange (&self->is_wanted, FALSE, TRUE))
    eventfd_write (self->event_fd, 1);
}

void
tacho_batch_clock_want_soon (TachoBatchClock *self)
{
  if (g_atomic_int_compare_and_exchange (&self->is_hurried, FALSE, TRUE))
    set_timer (self, SOON_NS);
}

void
tacho_batch_clock_expect (TachoBatchClock *self)
{
  g_atomic_int_inc (&self->n_expected);
}

void
tacho_batch_clock_hand_in (TachoBatchClock *self)
{
  if (g_atomic_int_dec_and_test (&self->n_expected))
    eventfd_write (self->event_fd, 1);
}

int
tacho_batch_clock_get_fd (const TachoBatchClock *self)
{
  return self->epoll_fd;
}

/* Every write to an eventfd makes a new edge, so only the timer has to be read. */
void
tacho_batch_clock_update (TachoBatchClock *self)
{
  struct epoll_event ready[16];
  eventfd_t count;

  for (int i = epoll_wait (self->epoll_fd, ready, G_N_ELEMENTS (ready), 0); i-- > 0;)
    {
      if (ready[i].data.fd == self->timer_fd)
        eventfd_read (self->timer_fd, &count);
      if (ready[i].data.fd != self->event_fd)
        g_atomic_int_set (&self->is_wanted, TRUE);
    }
}

gboolean
tacho_batch_clock_has_all (const TachoBatchClock *self)
{
  return g_atomic_int_get (&self->n_expected) == 0;
}

gboolean
tacho_batch_clock_take_wish (TachoBatchClock *self)
{
  if (!g_atomic_int_compare_and_exchange (&self->is_wanted, TRUE, FALSE))
    return FALSE;
  g_atomic_int_set (&self->is_hurried, FALSE);
  return TRUE;
}

void
tacho_batch_clock_end_batch (TachoBatchClock *self)
{
  if (g_atomic_int_get (&self->is_wanted))
    eventfd_write (self->event_fd, 1);
}
