/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Preloaded, it puts a frame of its own under a program's main and under each thread. Built with
 * branch protection, it gives every stack of Debian 12's runtimes a signed return address. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

typedef int Main (int argc, char **argv, char **environment);
typedef int Start (Main *main, int argc, char **argv, void *init, void *fini, void *loader_fini,
                   void *stack_end);
typedef void *Routine (void *data);
typedef int Create (pthread_t *thread, const pthread_attr_t *attributes, Routine *routine,
                    void *data);

typedef struct
{
  Routine *routine;
  void *data;
} Job;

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

static void *
signed_thread (void *data)
{
  Job *job = data;
  void *result = job->routine (job->data);

  free (job);
  return result;
}

Create create __asm__("pthread_create");

int
create (pthread_t *thread, const pthread_attr_t *attributes, Routine *routine, void *data)
{
  Create *real_create = (Create *) dlsym (RTLD_NEXT, "pthread_create");
  Job *job = malloc (sizeof *job);

  if (job == NULL)
    return EAGAIN;
  *job = (Job){ routine, data };
  return real_create (thread, attributes, signed_thread, job);
}
