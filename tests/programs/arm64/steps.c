/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Passes once through each shape of frame that a compiler makes. With an argument it also runs some
 * of the C library, which another compiler has built. */
#include "../spin.h"

#include <alloca.h>
#include <stdio.h>
#include <stdlib.h>

static volatile long sink;

static KEEP long
leaf (long n)
{
  return n * sink + 1;
}

static KEEP long
leaf_with_frame (long n)
{
  volatile long words[6] = { n };

  return words[n & 3];
}

static KEEP void
save_registers (void)
{
  __asm__ volatile("" ::: "x19", "x20", "x21", "x28", "d8", "d9");
}

static KEEP long
ends_in_jump (long n)
{
  sink = leaf (n) + leaf_with_frame (n);
  return leaf (sink);
}

static KEEP long
ends_in_jump_by_pointer (long (*function) (long), long n)
{
  sink = function (n);
  return function (sink);
}

static KEEP long
frame_on_one_way (long n)
{
  return n == 0 ? 1 : leaf (n) + leaf (n + 1) + n;
}

static KEEP long
large_frame (long n)
{
  volatile char bytes[5000];

  bytes[n] = (char) leaf (n);
  return bytes[n];
}

static KEEP long
varying_frame (long n)
{
  volatile char *bytes = alloca (n + 1);

  save_registers ();
  return bytes[0] = (char) leaf (n);
}

static KEEP long
realigned (long n)
{
  volatile char aligned[64] __attribute__ ((aligned (64)));

  return aligned[n] = (char) leaf (n);
}

static KEEP long
switches (long n)
{
  sink = leaf (n);
  switch (n)
    {
    case 0:
      return leaf (3) + 1;
    case 1:
      return leaf_with_frame (5) * 3;
    case 2:
      return sink ^ 77;
    case 3:
      return frame_on_one_way (n) - 9;
    case 4:
      return sink << 3;
    default:
      return 0;
    }
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static KEEP int
fibonacci (int n)
{
  return n < 2 ? n : fibonacci (n - 1) + fibonacci (n - 2);
}

static int
compare (const void *a, const void *b)
{
  return fibonacci (*(const int *) a) - fibonacci (*(const int *) b);
}

static KEEP void
use_library (void)
{
  int numbers[] = { 3, 1, 2 };
  char text[64];

  qsort (numbers, 3, sizeof *numbers, compare);
  sink = snprintf (text, sizeof text, "%d %s", numbers[0], "text");
}

int
main (int argc, char **argv)
{
  sink = ends_in_jump (argc) + ends_in_jump_by_pointer (leaf, argc);
  sink = ends_in_jump_by_pointer (leaf_with_frame, argc);
  sink = frame_on_one_way (argc) + frame_on_one_way (argc - argc % 4);
  sink = large_frame (argc) + varying_frame (argc) + realigned (argc) + fibonacci (argc + 2);
  for (long n = 0; n < 3; n++)
    sink = switches (n);
  if (argc > 1)
    use_library ();
  return 0;
}
