/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Spends time on stacks that the perf sampler cannot copy whole. */
#include "processor.h"
#include "spin.h"

#include <signal.h>
#include <stdlib.h>

#define CASE_MS (15 * PATIENCE)
#define KIB 1024

static KEEP void
under_many_frames (void)
{
  spin_ms (CASE_MS);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static KEEP void
recurse (int depth)
{
  volatile char bytes[48];

  bytes[0] = 0;
  if (depth > 1)
    recurse (depth - 1);
  else
    under_many_frames ();
  bytes[1] = 0;
}

static KEEP void
under_large_frame (void)
{
  spin_ms (CASE_MS);
}

static KEEP void
large_frame (void)
{
  volatile char bytes[128 * KIB];

  for (unsigned i = 0; i < sizeof bytes; i += KIB)
    bytes[i] = 0;
  under_large_frame ();
  NO_TAIL_CALL ();
}

static KEEP void
under_untouched_pages (void)
{
  spin_ms (CASE_MS);
}

static KEEP void
untouched_pages (void)
{
  volatile char bytes[40 * KIB];

  bytes[0] = 0;
  under_untouched_pages ();
  NO_TAIL_CALL ();
}

static KEEP void
on_other_stack (int signal_number)
{
  spin_ms (CASE_MS);
}

static KEEP void
interrupted (void)
{
  static char stack[64 * KIB];

  sigaltstack (&(stack_t){ .ss_sp = stack, .ss_size = sizeof stack }, NULL);
  sigaction (SIGTRAP, &(struct sigaction){ .sa_handler = on_other_stack, .sa_flags = SA_ONSTACK },
             NULL);
  RAISE_TRAP ();
}

int
main (void)
{
  untouched_pages (); /* first, before the others touch them */
  large_frame ();
  recurse (2000);
  interrupted ();
  return 0;
}
