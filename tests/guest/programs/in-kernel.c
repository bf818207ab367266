/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Spends argv[2] milliseconds of CPU time reading the start of the file argv[1]. */
#include "../../programs/spin.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static KEEP void
read_start (int fd)
{
  static char buffer[1 << 20];

  if (pread (fd, buffer, sizeof buffer, 0) < 0)
    exit (1);
}

int
main (int argc, char **argv)
{
  long long start = thread_cpu_us ();
  int fd;

  if (argc != 3)
    return 2;
  fd = open (argv[1], O_RDONLY);
  while (thread_cpu_us () - start < strtol (argv[2], NULL, 10) * 1000)
    read_start (fd);
  return 0;
}
