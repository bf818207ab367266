/* SPDX-License-Identifier: GPL-2.0-or-later */
/* For LD_PRELOAD: sets the wall clock of one program 30 days ahead. */
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int
clock_gettime (clockid_t clock, struct timespec *now) /* NOLINT(readability-inconsistent-*) */
{
  int result = (int) syscall (SYS_clock_gettime, clock, now);

  if (result == 0 && clock == CLOCK_REALTIME)
    now->tv_sec += 30L * 24 * 3600;
  return result;
}
