/* Puts an anonymous copy of its text in the place of the file's, as servers do for huge pages. */
#include "spin.h"

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

extern char first_code[] __asm__("_init"), etext[];

static KEEP void
leaf (void)
{
  spin_ms (400);
}

static KEEP void
middle (void)
{
  leaf ();
  NO_TAIL_CALL ();
}

int
main (void)
{
  char *text = first_code - (uintptr_t) first_code % 4096;
  size_t size = (size_t) (etext - text + 4095) / 4096 * 4096;
  char *copy = mmap (NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);

  memcpy (copy, text, size);
  mprotect (copy, size, PROT_READ | PROT_WRITE | PROT_EXEC);
  if (mremap (copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, text) == MAP_FAILED)
    return 1;
  mprotect (text, size, PROT_READ | PROT_EXEC);
  middle ();
  return 0;
}
