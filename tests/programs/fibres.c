/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Does little but switch between two contexts. */
#include "spin.h"

#include <ucontext.h>

static ucontext_t fibre, caller;

static KEEP void
in_fibre (void)
{
  for (;;)
    swapcontext (&fibre, &caller);
}

static KEEP void
resume (void)
{
  for (int i = 0; i < 1000; i++)
    swapcontext (&caller, &fibre);
}

int
main (void)
{
  static char stack[16384];

  getcontext (&fibre);
  fibre.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof stack };
  makecontext (&fibre, in_fibre, 0);
  while (thread_cpu_us () < 100000LL * PATIENCE)
    resume ();
  return 0;
}
