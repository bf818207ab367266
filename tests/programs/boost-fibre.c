/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Works in a fibre of Boost.Context, and then does little but switch to it and back. */
#include "spin.h"

typedef struct
{
  void *context;
  void *data;
} Transfer;

void *make_fcontext (void *top, unsigned long size, void (*function) (Transfer));
Transfer jump_fcontext (void *context, void *data);

static KEEP void
work (void)
{
  spin_ms (20);
}

static KEEP void
in_fibre (Transfer from)
{
  work ();
  for (;;)
    from = jump_fcontext (from.context, NULL);
}

static KEEP void *
resume (void *fibre)
{
  for (int i = 0; i < 10000; i++)
    fibre = jump_fcontext (fibre, NULL).context;
  return fibre;
}

int
main (void)
{
  static char stack[65536];
  void *fibre = make_fcontext (stack + sizeof stack, sizeof stack, in_fibre);

  while (thread_cpu_us () < 100000)
    fibre = resume (fibre);
  return 0;
}
