/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Spends a second of CPU time on the way into a signal's handler and out of it. */
#include "../../programs/processor.h"
#include "../../programs/spin.h"

#include <signal.h>

static void
handler (int signal_number)
{
}

static KEEP void
interrupted (void)
{
  for (int i = 0; i < 100; i++)
    RAISE_TRAP ();
}

int
main (void)
{
  sigaction (SIGTRAP, &(struct sigaction){ .sa_handler = handler }, NULL);
  for (long long end_us = thread_cpu_us () + 1000000; thread_cpu_us () < end_us;)
    interrupted ();
  return 0;
}
