/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Spends argv[1] milliseconds of CPU time below 2,000 frames, which take 128 KB. */
#include "../programs/spin.h"

#include <stdlib.h>

#define DEPTH 2000

/* NOLINTNEXTLINE(misc-no-recursion) */
static KEEP void
descend (int depth, int milliseconds)
{
  volatile char bytes[48];

  bytes[0] = 0;
  if (depth > 1)
    descend (depth - 1, milliseconds);
  else
    spin_ms (milliseconds);
  bytes[1] = bytes[0];
}

int
main (int argc, char **argv)
{
  descend (DEPTH, argc > 1 ? (int) strtol (argv[1], NULL, 10) : 0);
  return 0;
}
