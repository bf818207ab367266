/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Usage: crowd THREADS. Starts the threads and prints a line. When its input ends, they exit,
 * every hundredth after burning some CPU time. */
#include "spin.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define MAX_THREADS 4096

static pthread_barrier_t go;
static pthread_t threads[MAX_THREADS];

static KEEP void *
member (void *thread)
{
  pthread_barrier_wait (&go);
  if (((pthread_t *) thread - threads) % 100 == 99)
    spin_ms (30);
  return NULL;
}

int
main (int argc, char **argv)
{
  long count = argc > 1 ? strtol (argv[1], NULL, 10) : 0;
  pthread_attr_t small;

  if (count < 1 || count > MAX_THREADS)
    return 2;
  pthread_attr_init (&small);
  pthread_attr_setstacksize (&small, 65536);
  pthread_barrier_init (&go, NULL, (unsigned) count + 1);
  for (long i = 0; i < count; i++)
    if (pthread_create (&threads[i], &small, member, &threads[i]) != 0)
      return 1;
  puts ("ready");
  fflush (stdout);

  while (getchar () != EOF)
    continue;
  pthread_barrier_wait (&go);
  for (long i = 0; i < count; i++)
    pthread_join (threads[i], NULL);
  return 0;
}
