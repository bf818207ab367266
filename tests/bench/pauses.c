/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Watches the clock for argv[1] seconds on a shallow stack, and prints for how many microseconds it
 * was paused in all. Pauses that are long enough to be another task's turn do not count. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define SHORTEST_NS 500
#define LONGEST_NS 100000

static long long
now_ns (void)
{
  struct timespec now;

  clock_gettime (CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000LL + now.tv_nsec;
}

int
main (int argc, char **argv)
{
  long long last_ns = now_ns ();
  long long end_ns = last_ns + (long long) ((argc > 1 ? strtod (argv[1], NULL) : 1) * 1e9);
  long long paused_ns = 0;

  while (last_ns < end_ns)
    {
      long long step_ns = now_ns () - last_ns;

      if (step_ns > SHORTEST_NS && step_ns < LONGEST_NS)
        paused_ns += step_ns;
      last_ns += step_ns;
    }
  printf ("%lld\n", paused_ns / 1000);
  return 0;
}
