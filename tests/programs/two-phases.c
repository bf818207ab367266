/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Spends argv[1] milliseconds of CPU time in parse, and then argv[2] in render. */
#include "spin.h"

#include <stdlib.h>

static KEEP void
parse (int milliseconds)
{
  spin_ms (milliseconds);
}

static KEEP void
render (int milliseconds)
{
  spin_ms (milliseconds);
}

int
main (int argc, char **argv)
{
  if (argc != 3)
    return 2;
  parse ((int) strtol (argv[1], NULL, 10));
  render ((int) strtol (argv[2], NULL, 10));
  return 0;
}
