/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Two functions with the same machine code, for a linker to merge. */
#include "spin.h"

KEEP void
checksum (int milliseconds)
{
  spin_ms (milliseconds);
}

KEEP void
hash_key (int milliseconds)
{
  spin_ms (milliseconds);
}

KEEP void
verify (int milliseconds)
{
  checksum (milliseconds);
  NO_TAIL_CALL ();
}

KEEP void
look_up (int milliseconds)
{
#ifndef MERGED_CALLERS
  milliseconds++;
#endif
  hash_key (milliseconds);
  NO_TAIL_CALL ();
}

KEEP void
call_either (void (*function) (int), int milliseconds)
{
  function (milliseconds);
  NO_TAIL_CALL ();
}

int
main (int argc, char **argv)
{
  verify (60 * argc);
  look_up (60 * argc);
  call_either (hash_key, 60 * argc);
  return 0;
}
