/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Preloaded, this closes a process's memory to its user. */
#include <sys/prctl.h>

static __attribute__ ((constructor)) void
close_memory (void)
{
  prctl (PR_SET_DUMPABLE, 0);
}
