/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Preloaded, it puts a frame of its own under a program's main. Built with branch protection, it
 * gives every stack of Debian 12's interpreters a signed return address. */
#include <dlfcn.h>

typedef int Main (int argc, char **argv, char **environment);
typedef int Start (Main *main, int argc, char **argv, void *init, void *fini, void *loader_fini,
                   void *stack_end);

static Main *real_main;

static int
signed_main (int argc, char **argv, char **environment)
{
  volatile int status = real_main (argc, argv, environment);

  return status;
}

Start start __asm__("__libc_start_main");

int
start (Main *main, int argc, char **argv, void *init, void *fini, void *loader_fini,
       void *stack_end)
{
  Start *real_start = (Start *) dlsym (RTLD_NEXT, "__libc_start_main");

  real_main = main;
  return real_start (signed_main, argc, argv, init, fini, loader_fini, stack_end);
}
