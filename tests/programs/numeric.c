/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Spends its time in the divisions of one loop, until it has used that many milliseconds of CPU. */
#include <stdlib.h>
#include <time.h>

static inline double
refine (double guess, double square)
{
  return (guess + square / guess) / 2;
}

static __attribute__ ((noinline)) double
roots (int count)
{
  double guess = 1 + (double) (clock () % 7);

  for (int i = 1; i <= count; i++)
    guess = refine (guess, i);
  return guess;
}

int
main (int argc, char **argv)
{
  volatile double sum = 0;

  while (argc > 1 && clock () < strtol (argv[1], NULL, 10) * (CLOCKS_PER_SEC / 1000))
    sum += roots (500000 + argc);
  return 0;
}
