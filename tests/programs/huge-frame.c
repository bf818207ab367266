/* Works below one frame of FRAME_KIB, then below many small frames, and so on in turn. */
#include "spin.h"

#ifndef FRAME_KIB
#define FRAME_KIB 200
#endif

static KEEP void
below_huge_frame (void)
{
  spin_ms (300);
}

static KEEP void
hold_huge_frame (void)
{
  char room[FRAME_KIB * 1024];

  below_huge_frame ();
  __asm__ volatile("" : : "r"(room) : "memory");
}

static KEEP void
below_small_frames (void)
{
  spin_ms (50);
}

static KEEP void
descend (int depth)
{
  char room[4096];

  if (depth > 0)
    descend (depth - 1);
  else
    below_small_frames ();
  __asm__ volatile("" : : "r"(room) : "memory");
}

int
main (void)
{
  for (int round = 0; round < 2; round++)
    {
      hold_huge_frame ();
      descend (55);
    }
  return 0;
}
