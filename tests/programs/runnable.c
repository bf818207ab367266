/* Starts argv[1] threads that all want to run at once, for 2 ms each. */
#include "spin.h"

#include <pthread.h>
#include <stdlib.h>

static pthread_barrier_t start;

static KEEP void *
work (void *unused)
{
  pthread_barrier_wait (&start);
  spin_ms (2);
  return unused;
}

int
main (int argc, char **argv)
{
  unsigned count = argc == 2 ? (unsigned) strtoul (argv[1], NULL, 10) : 1;
  pthread_attr_t small;
  pthread_t thread;

  pthread_attr_init (&small);
  pthread_attr_setstacksize (&small, 65536);
  pthread_barrier_init (&start, NULL, count);
  for (unsigned i = 0; i < count; i++)
    if (pthread_create (&thread, &small, work, NULL) != 0)
      return 1;
  pthread_exit (NULL);
}
