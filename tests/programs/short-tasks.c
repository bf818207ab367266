/* Splits its CPU time between short tasks and one long function, and prints what the kernel
 * accounts to each, in nanoseconds.
 *   short-tasks threads|processes|vfork COUNT MICROSECONDS LONG-MILLISECONDS [PROGRAM]
 *   short-tasks spin MICROSECONDS */
#include "spin.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long long each_ns;

static long long
read_ns (clockid_t clock)
{
  struct timespec now;

  clock_gettime (clock, &now);
  return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static inline __attribute__ ((always_inline)) void
spin (long long ns)
{
  for (long long end = read_ns (CLOCK_THREAD_CPUTIME_ID) + ns;
       read_ns (CLOCK_THREAD_CPUTIME_ID) < end;)
    for (volatile int i = 0; i < 50000; i++)
      continue;
}

static KEEP void *
short_work (void *unused)
{
  spin (each_ns);
  return unused;
}

static KEEP void
long_work (long long ns)
{
  spin (ns);
}

static KEEP void
run_one (const char *kind, char *program, char *microseconds)
{
  pthread_t thread;

  if (strcmp (kind, "threads") == 0)
    {
      pthread_create (&thread, NULL, short_work, NULL);
      pthread_join (thread, NULL);
      return;
    }
  if (strcmp (kind, "vfork") == 0)
    {
      if (vfork () == 0) /* NOLINT: vfork is what is being tested */
        _exit (0);
    }
  else if (fork () == 0)
    _exit (execl (program, program, "spin", microseconds, NULL));
  wait (NULL);
}

int
main (int argc, char **argv)
{
  struct rusage children;
  long long before_ns, after_ns;

  each_ns = strtoll (argv[argc == 3 ? 2 : 3], NULL, 10) * 1000;
  if (argc == 3)
    return short_work (NULL) != NULL;
  for (long i = strtol (argv[2], NULL, 10); i > 0; i--)
    run_one (argv[1], argc > 5 ? argv[5] : argv[0], argv[3]);
  before_ns = read_ns (CLOCK_PROCESS_CPUTIME_ID);
  long_work (strtoll (argv[4], NULL, 10) * 1000000);
  after_ns = read_ns (CLOCK_PROCESS_CPUTIME_ID);
  getrusage (RUSAGE_CHILDREN, &children);
  printf ("%lld %lld\n",
          after_ns + (children.ru_utime.tv_sec + children.ru_stime.tv_sec) * 1000000000LL +
              (children.ru_utime.tv_usec + children.ru_stime.tv_usec) * 1000LL,
          after_ns - before_ns);
  return 0;
}
