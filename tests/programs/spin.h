/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Burns CPU time inside the calling function, so that it is the leaf of nearly every sample. */
#pragma once

#include <time.h>

/* Keeps a function as written: not inlined, cloned or merged with its twin. */
#if defined(__clang__)
#define KEEP __attribute__ ((noinline))
#else
#define KEEP __attribute__ ((noipa))
#endif

/* An emulated guest gives few samples, so its tests ask for longer cases. */
#ifndef PATIENCE
#define PATIENCE 1
#endif

/* After a call, keeps it from becoming a jump. */
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

static inline __attribute__ ((always_inline)) long long
thread_cpu_us (void)
{
  struct timespec now;

  clock_gettime (CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

static inline __attribute__ ((always_inline)) void
spin_ms (int milliseconds)
{
  long long end = thread_cpu_us () + milliseconds * 1000LL;

  while (thread_cpu_us () < end)
    for (int i = 0; i < 200000; i++)
      __asm__ volatile("");
}
