/* Runs until it is ended. Only `middle` keeps no frame pointer, so a walk that follows frame
 * pointers skips `outer` and still reaches the root. */
#include "spin.h"

#define KEEP_FRAME() __asm__ volatile("" : : "r"(__builtin_frame_address (0)))

static KEEP void
leaf (void)
{
  /* A stop can fall on any of many instructions. */
  __asm__ volatile(".rept 5000; imul %%rax, %%rax; .endr" : : : "rax");
}

static KEEP void
middle (void)
{
  leaf ();
  __asm__ volatile("");
}

static KEEP void
outer (void)
{
  middle ();
  KEEP_FRAME ();
}

int
main (void)
{
  char room[32 * 1024];

  for (;;)
    {
      outer ();
      __asm__ volatile("" : : "r"(room), "r"(__builtin_frame_address (0)) : "memory");
    }
}
