/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Usage: hard-stacks deep KIB | untouched | signal | threaded
 * Spends its time on one kind of stack that some way of recording cannot follow. */
#include "spin.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#define KIB 1024

static KEEP void
work (int signal_number)
{
  spin_ms (40);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static KEEP void
deep (long kib)
{
  volatile char bytes[KIB];

  bytes[0] = 0;
  if (kib > 1)
    deep (kib - 1);
  else
    work (0);
  bytes[1] = 0;
}

static KEEP void
untouched (void)
{
  volatile char bytes[48 * KIB];

  bytes[0] = 0;
  work (0);
  NO_TAIL_CALL ();
}

static KEEP void
interrupted (void)
{
  static char stack[64 * KIB];

  sigaltstack (&(stack_t){ .ss_sp = stack, .ss_size = sizeof stack }, NULL);
  sigaction (SIGTRAP, &(struct sigaction){ .sa_handler = work, .sa_flags = SA_ONSTACK }, NULL);
  __asm__ volatile("int3" ::: "memory");
}

/* As in an interpreter, only computed jumps lead to the call and away from it. */
static KEEP void
threaded (void)
{
  void *volatile steps[KIB] = { &&leave, &&call };

  goto *steps[1];
leave:
  exit (0);
call:
  work (0);
  goto *steps[0];
}

int
main (int argc, char **argv)
{
  const char *mode = argc > 1 ? argv[1] : "";

  if (strcmp (mode, "deep") == 0 && argc > 2)
    deep (strtol (argv[2], NULL, 10));
  else if (strcmp (mode, "untouched") == 0)
    untouched ();
  else if (strcmp (mode, "signal") == 0)
    interrupted ();
  else
    threaded ();
  return 0;
}
