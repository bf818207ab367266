/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs a command and writes the CPU seconds that it and its descendants used to a file, so that
 * they can be taken off the total of the profiler that runs this. Usage: usage FILE COMMAND... */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static double
seconds (struct timeval time)
{
  return (double) time.tv_sec + (double) time.tv_usec / 1e6;
}

int
main (int argc, char **argv)
{
  struct rusage usage;
  FILE *out;
  int status;

  if (argc < 3)
    return 2;
  if (fork () == 0)
    _exit (execvp (argv[2], argv + 2));
  if (wait4 (-1, &status, 0, &usage) < 0 || (out = fopen (argv[1], "w")) == NULL)
    return 1;
  fprintf (out, "%f\n", seconds (usage.ru_utime) + seconds (usage.ru_stime));
  return fclose (out) != 0 || status != 0;
}
