/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Spends three quarters of argv[1] milliseconds on one line of a function, and the rest in a call
 * from another. */
#include "spin.h"

#include <stdlib.h>

static KEEP void
helper (void)
{
  spin_ms (10);
}

static KEEP void
work (long rounds)
{
  for (long i = 0; i < rounds; i++)
    {
      spin_ms (30);
      helper ();
    }
}

int
main (int argc, char **argv)
{
  work ((argc > 1 ? strtol (argv[1], NULL, 10) : 1000) / 40);
  return 0;
}
