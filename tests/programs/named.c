/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Spends argv[1] milliseconds in a function whose name is set with -DNAME. Two builds have the same
 * code at the same addresses, so a profiler that reads the wrong file gives a plausible answer.
 * It also serves as a library. */
#include "spin.h"

#include <stdlib.h>

#ifndef NAME
#define NAME work
#endif

void enter (int milliseconds);

static KEEP void
NAME (int milliseconds)
{
  spin_ms (milliseconds);
}

KEEP void
enter (int milliseconds)
{
  NAME (milliseconds);
  NO_TAIL_CALL ();
}

int
main (int argc, char **argv)
{
  enter (argc > 1 ? (int) strtol (argv[1], NULL, 10) : 100);
  return 0;
}
