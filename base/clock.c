/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/clock.h"

#include <sys/timerfd.h>
#include <time.h>

static gint64
read_clock (clockid_t clock)
{
  struct timespec now;

  clock_gettime (clock, &now);
  return now.tv_sec * TACHO_NS_PER_SECOND + now.tv_nsec;
}

gint64
tacho_monotonic_ns (void)
{
  return read_clock (CLOCK_MONOTONIC);
}

gint64
tacho_wall_ns (void)
{
  return read_clock (CLOCK_REALTIME);
}

gint64
tacho_boot_wall_ns (void)
{
  return tacho_wall_ns () - read_clock (CLOCK_BOOTTIME);
}

gint64
tacho_wall_offset_ns (void)
{
  /* Being preempted between the two readings would look like a step of the clock. */
  for (guint tries = 0;; tries++)
    {
      gint64 before = tacho_monotonic_ns ();
      gint64 wall = tacho_wall_ns ();

      if (tacho_monotonic_ns () - before < TACHO_NS_PER_MS / 10 || tries == 10)
        return wall - before;
    }
}

int
tacho_watch_clock_steps (void)
{
  const struct itimerspec never = { .it_value.tv_sec = G_MAXLONG };
  int fd = timerfd_create (CLOCK_REALTIME, TFD_CLOEXEC | TFD_NONBLOCK);

  if (fd >= 0)
    timerfd_settime (fd, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &never, NULL);
  return fd;
}
