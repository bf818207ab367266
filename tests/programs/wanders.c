/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Spends the given milliseconds under deep stacks that never repeat. */
#include "spin.h"

#include <stdlib.h>

#define DEPTH 1000

static KEEP void
rest (void)
{
  for (int i = 0; i < 1500000; i++)
    __asm__ volatile("");
}

static void descend (int depth);

/* NOLINTBEGIN(misc-no-recursion) */
#define STEP(name)                                                                                 \
  static KEEP void name (int depth)                                                                \
  {                                                                                                \
    descend (depth);                                                                               \
    NO_TAIL_CALL ();                                                                               \
  }

STEP (north)
STEP (east)
STEP (south)
STEP (west)

static void
descend (int depth)
{
  static void (*const steps[]) (int) = { north, east, south, west };

  if (depth > 0)
    steps[random () % 4](depth - 1);
  else
    rest ();
}
/* NOLINTEND(misc-no-recursion) */

int
main (int argc, char **argv)
{
  long long end_us = thread_cpu_us () + strtol (argv[1], NULL, 10) * 1000;

  while (thread_cpu_us () < end_us)
    descend (DEPTH);
  return 0;
}
