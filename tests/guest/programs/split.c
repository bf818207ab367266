/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Spends 60, 30 and 10 percent of its work in three functions, for argv[1] seconds of CPU time.
 * A guest's clock runs on while its host does other things, so time would be no measure. */
#include "../../programs/spin.h"

#include <stdlib.h>

static KEEP void
spin (long rounds)
{
  for (long i = 0; i < rounds; i++)
    __asm__ volatile("");
}

#define SPINS(name, tenths)                                                                        \
  static KEEP void name (long tenth)                                                               \
  {                                                                                                \
    spin ((tenths) *tenth);                                                                        \
    NO_TAIL_CALL ();                                                                               \
  }

SPINS (sixty, 6)
SPINS (thirty, 3)
SPINS (ten, 1)

int
main (int argc, char **argv)
{
  long long end_us = thread_cpu_us () + strtol (argv[1], NULL, 10) * 1000000;

  for (long round = 0; thread_cpu_us () < end_us; round++)
    {
      long tenth = 20000 + round * 7919 % 40000;

      sixty (tenth);
      thirty (tenth);
      ten (tenth);
    }
  return 0;
}
