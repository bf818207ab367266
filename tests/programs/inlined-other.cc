/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A second unit for inlined.cc. Its inlined calls are in several pieces. */
#include "spin.h"

static inline int
mix (int value)
{
  for (int i = 0; i < value % 7; i++)
    value = value % 3 != 0 ? value * 5 + i : value / 3;
  return value;
}

static inline int
mix_twice (int value)
{
  return __builtin_expect (value > 100, 0) ? mix (value - 100) : mix (mix (value) + 1);
}

extern "C" KEEP int
other_unit (int seed)
{
  return mix_twice (seed) + mix_twice (seed + 9);
}
