/* As a library, it spins. As a program, it loads that library from its input into a memfd, which
 * it closes before the call. */
#include "spin.h"

#include <dlfcn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#ifdef LIBRARY
void in_library (void);

void
in_library (void)
{
  spin_ms (400);
}
#else
int
main (void)
{
  int fd = memfd_create ("plugin", 0);
  char path[64];
  void *library;

  sendfile (fd, STDIN_FILENO, NULL, 1 << 20);
  snprintf (path, sizeof path, "/proc/self/fd/%d", fd);
  library = dlopen (path, RTLD_NOW);
  close (fd);
  if (library == NULL)
    return 1;
  ((void (*) (void)) dlsym (library, "in_library")) ();
  return 0;
}
#endif
