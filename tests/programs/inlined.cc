/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Spins in a chain of inlined C++ functions, most of which gcc gives no mangled name. */
#include "spin.h"

extern "C" int other_unit (int seed);

namespace shop
{
template <typename T> struct Till
{
  __attribute__ ((always_inline)) void
  add (T milliseconds)
  {
    spin_ms (milliseconds);
  }
};

namespace
{
struct Clerk
{
  __attribute__ ((always_inline)) static void
  serve (int milliseconds)
  {
    auto task = [=]() __attribute__ ((always_inline)) { Till<int> ().add (milliseconds); };

    task ();
  }
};
}

KEEP void
open (int milliseconds)
{
  Clerk::serve (milliseconds);
  NO_TAIL_CALL ();
}
}

int
main (int argc, char **)
{
  shop::open (150);
  return other_unit (argc) == 12345;
}
