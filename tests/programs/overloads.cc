// SPDX-License-Identifier: GPL-2.0-or-later
// Overloads, of which one calls the others. With an argument, only one of them runs.
#include "spin.h"

KEEP void
encode (int milliseconds)
{
  spin_ms (milliseconds);
}

KEEP void
encode (double seconds)
{
  spin_ms (static_cast<int> (1000 * seconds));
}

KEEP void
encode (const char *)
{
  encode (50);
  encode (0.15);
  NO_TAIL_CALL ();
}

int
main (int argc, char **)
{
  if (argc > 1)
    encode (0.15);
  else
    encode ("");
  return 0;
}
