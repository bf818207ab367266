/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sets titles as PostgreSQL and nginx do. Arguments after MODE and N are only there to be seen.
 *
 *   titles turns N: takes turns of N milliseconds under two titles, until its input ends
 *   titles thread N: the same in a second thread
 *   titles plain N: N milliseconds in each of two threads, under no title
 *   titles counter N: N milliseconds under a title that never repeats
 *   titles workers N: forks N workers that each fork a helper, and all but the master run on */
#include "spin.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define TITLE_ROOM 200

static char *area;
static int count;

/* It runs on into the environment, which the test makes large enough. */
static void
set_title (const char *title)
{
  strncpy (area, title, TITLE_ROOM);
}

static KEEP void
in_reading (void)
{
  spin_ms (count);
}

static KEEP void
in_writing (void)
{
  spin_ms (count);
}

static void *
take_turns (void *unused)
{
  while (poll (&(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, 0) == 0)
    {
      set_title ("db: me [local] READ");
      in_reading ();
      set_title ("db: me [local] WRITE of a row whose name is longer than the arguments were, and "
                 "so runs into the environment");
      in_writing ();
      set_title ("db: me [local] idle");
    }
  return NULL;
}

static void *
work (void *unused)
{
  spin_ms (count);
  return NULL;
}

static void
count_on (void)
{
  long long end = thread_cpu_us () + count * 1000LL;
  char title[TITLE_ROOM];

  while (thread_cpu_us () < end)
    {
      snprintf (title, sizeof title, "job %lx%lx %lx%lx", random (), random (), random (),
                random ());
      set_title (title);
    }
}

static int
fork_as (const char *title)
{
  if (fork () != 0)
    return 0;
  prctl (PR_SET_PDEATHSIG, SIGKILL);
  set_title (title);
  return 1;
}

static void
run_workers (void)
{
  set_title ("web: master");
  for (int i = 0; i < count; i++)
    if (fork_as ("web: worker"))
      {
        fork_as ("web: helper");
        dprintf (STDOUT_FILENO, "%d\n", getpid ());
        for (;; usleep (3000))
          spin_ms (1);
      }
  pause ();
}

int
main (int argc, char **argv)
{
  char *mode = strdup (argv[1]);
  pthread_t thread;

  area = argv[0];
  count = (int) strtol (argv[2], NULL, 10);
  if (strcmp (mode, "turns") == 0)
    take_turns (NULL);
  else if (strcmp (mode, "counter") == 0)
    count_on ();
  else if (strcmp (mode, "workers") == 0)
    run_workers ();
  else
    {
      pthread_create (&thread, NULL, strcmp (mode, "plain") == 0 ? work : take_turns, NULL);
      if (strcmp (mode, "plain") == 0)
        work (NULL);
      pthread_join (thread, NULL);
    }

  /* With a pipe for its input, it stays until the test has seen its samples. */
  return getchar () != EOF;
}
