/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Usage: busy MILLISECONDS [light | hidden]
 * Prints a line, and spends that much CPU time under serve and handle. `light` sleeps for most of
 * the time, and `hidden` is not dumpable. */
#include "spin.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define STEP_MS 5
#define LIGHT_PAUSE_US 45000

static KEEP void
handle (void)
{
  spin_ms (STEP_MS);
}

static KEEP void
serve (long total_ms, int light)
{
  for (long done_ms = 0; done_ms < total_ms; done_ms += STEP_MS)
    {
      handle ();
      if (light)
        usleep (LIGHT_PAUSE_US);
    }
}

int
main (int argc, char **argv)
{
  const char *mode = argc > 2 ? argv[2] : "";

  if (strcmp (mode, "hidden") == 0)
    prctl (PR_SET_DUMPABLE, 0);
  puts ("ready");
  fflush (stdout);
  serve (argc > 1 ? strtol (argv[1], NULL, 10) : 1000, strcmp (mode, "light") == 0);
  return 0;
}
