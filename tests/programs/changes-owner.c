/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Usage: changes-owner
 * Obeys the letters that it reads, and answers each with a line:
 *   w  works in the open
 *   c  has a short child work while it is not dumpable
 *   h  stops being dumpable itself, and works */
#include "spin.h"

#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define WORK_MS 40

static KEEP void
open_work (void)
{
  spin_ms (WORK_MS);
}

static KEEP void
hidden_work (void)
{
  spin_ms (WORK_MS + 1); /* so that the compiler does not merge the two */
}

/* Until the call has taken effect, a sample is still the user's. */
static void
hide_and_work (void)
{
  prctl (PR_SET_DUMPABLE, 0);
  hidden_work ();
}

int
main (void)
{
  for (int letter; (letter = getchar ()) != EOF;)
    {
      if (letter == 'w')
        open_work ();
      else if (letter == 'h')
        hide_and_work ();
      else if (fork () == 0)
        {
          hide_and_work ();
          _exit (0);
        }
      wait (NULL);
      puts ("done");
      fflush (stdout);
    }
  return 0;
}
