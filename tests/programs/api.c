/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Usage: api SECONDS REQUESTS_A_SECOND, or api 0 REQUESTS for so many without a pause.
 * A request takes four units of work and TOKEN_WORK more in check_token. */
#include <stdlib.h>
#include <time.h>

#ifndef TOKEN_WORK
#define TOKEN_WORK 1
#endif

static volatile unsigned sink;

__attribute__ ((noinline)) static void
work (double units)
{
  for (int i = 0; i < units * 50000; i++)
    sink = sink * 31 + 1;
}

__attribute__ ((noinline)) static void
check_token (void)
{
  work (TOKEN_WORK);
  sink++;
}

__attribute__ ((noinline)) static void
query (void)
{
  work (2);
  sink++;
}

__attribute__ ((noinline)) static void
render (void)
{
  work (2);
  sink--;
}

int
main (int argc, char **argv)
{
  long seconds = argc == 3 ? strtol (argv[1], NULL, 10) : 0;
  long rate = argc == 3 ? strtol (argv[2], NULL, 10) : 0;
  struct timespec due;

  clock_gettime (CLOCK_MONOTONIC, &due);
  for (long i = 0; i < (seconds > 0 ? seconds : 1) * rate; i++)
    {
      check_token ();
      query ();
      render ();
      due.tv_nsec += seconds > 0 ? random () % (2000000000 / rate) : 0;
      due.tv_sec += due.tv_nsec / 1000000000;
      due.tv_nsec %= 1000000000;
      clock_nanosleep (CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
    }
  return 0;
}
