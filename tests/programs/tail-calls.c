/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Functions that end in a jump, and so have no frame while `work` runs. */
#include "spin.h"

KEEP void
work (int milliseconds)
{
  spin_ms (milliseconds);
}

KEEP void
load_config (int milliseconds)
{
  work (3 * milliseconds); /* the jump */
}

KEEP void
write_out (int milliseconds)
{
  work (milliseconds + 1);
}

KEEP void
save_state (int milliseconds)
{
  write_out (milliseconds - 1);
}

KEEP void
choose (int milliseconds)
{
  if (milliseconds > 1000)
    load_config (milliseconds);
  else
    work (milliseconds + 2);
}

int
main (int argc, char **argv)
{
  load_config (50 * argc);
  save_state (50 * argc);
  choose (50 * argc);
  return 0;
}
