/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Calls through each kind of PLT stub: lazy, by a shared GOT slot, and to an ifunc. */
#include <stdlib.h>
#include <unistd.h>

static int
chosen (void)
{
  return 0;
}

static void *
choose_the_function (void)
{
  return (void *) chosen;
}

int picked (void) __attribute__ ((ifunc ("choose_the_function")));

pid_t (*volatile address_taken) (void);

int
main (void)
{
  address_taken = getppid;
  return picked () + (getpid () == 0) + (getppid () == 0) + (getuid () == 12345);
}
