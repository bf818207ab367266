/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Spends 60, 30 and 10 percent of argv[1] milliseconds of CPU time in three functions. */
#include "spin.h"

#include <stdlib.h>

static KEEP void
sixty (int total_ms)
{
  spin_ms (total_ms * 6 / 10);
}

static KEEP void
thirty (int total_ms)
{
  spin_ms (total_ms * 3 / 10);
}

static KEEP void
ten (int total_ms)
{
  spin_ms (total_ms / 10);
}

int
main (int argc, char **argv)
{
  long total_ms = argc > 1 ? strtol (argv[1], NULL, 10) : 1000;

  for (long done_ms = 0; done_ms < total_ms; done_ms += 100)
    {
      sixty (100);
      thirty (100);
      ten (100);
    }
  return 0;
}
