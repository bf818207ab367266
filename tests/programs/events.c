/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Makes page faults in one function, context switches in another, and burns CPU time in a third. */
#include "spin.h"

#include <sys/mman.h>
#include <unistd.h>

#define N_PAGES 4000

static KEEP void
touch_pages (void)
{
  volatile char *page = mmap (NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

  for (int i = 0; i < N_PAGES; i++)
    {
      *page = 1;
      madvise ((void *) page, 1, MADV_DONTNEED);
      for (int j = 0; j < 40000; j++)
        __asm__ volatile("");
    }
}

static KEEP void
take_naps (void)
{
  for (int i = 0; i < 200; i++)
    usleep (500);
  NO_TAIL_CALL ();
}

static KEEP void
compute (void)
{
  spin_ms (50);
}

int
main (void)
{
  take_naps ();
  touch_pages ();
  compute ();
  return 0;
}
