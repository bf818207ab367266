/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The turns that a process's life can take. argv[1] picks one, and the rest is its argument. */
#include "spin.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static KEEP void
in_parent (void)
{
  spin_ms (80);
}

static KEEP void
in_child (void)
{
  spin_ms (80);
}

static KEEP void *
outlive_main (void *unused)
{
  pthread_setname_np (pthread_self (), "survivor");
  for (long left_ms = strtol (unused, NULL, 10); left_ms > 0; left_ms -= 80)
    in_child ();
  return NULL;
}

static KEEP void *
exec_from_thread (void *argv)
{
  in_child ();
  execv (((char **) argv)[0], argv);
  abort ();
}

static int
start_as (pid_t pid, char *program)
{
  struct clone_args args = { .exit_signal = SIGCHLD };
  pid_t child;

  if (pid != 0)
    {
      args.set_tid = (unsigned long) &pid;
      args.set_tid_size = 1;
    }
  child = (pid_t) syscall (SYS_clone3, &args, sizeof args);
  if (child == 0)
    _exit (execl (program, program, "80", NULL));
  return child > 0 ? waitpid (child, NULL, 0) : -1;
}

static KEEP void *
call_library (const char *path, int milliseconds)
{
  void *library = dlopen (path, RTLD_NOW);
  void (*enter) (int) = library != NULL ? (void (*) (int)) dlsym (library, "enter") : NULL;

  if (enter == NULL)
    abort ();
  enter (milliseconds);
  return library;
}

static int
run_from_memory (char **argv)
{
  int memory_fd = memfd_create ("program", MFD_CLOEXEC);

  sendfile (memory_fd, open (argv[0], O_RDONLY | O_CLOEXEC), NULL, 1 << 30);
  unlink (argv[0]);
  return fexecve (memory_fd, argv, environ);
}

/* Replaces a library's code with a copy in anonymous memory, as huge-page loaders do. */
static int
move_text (const char *path)
{
  void (*enter) (int) = (void (*) (int)) dlsym (call_library (path, 0), "enter");
  char *page = (char *) enter - (unsigned long) enter % 4096;
  char copy[4096];

  memcpy (copy, page, sizeof copy);
  if (mmap (page, sizeof copy, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != page)
    return 1;
  memcpy (page, copy, sizeof copy);
  mprotect (page, sizeof copy, PROT_READ | PROT_EXEC);
  enter (80);
  return 0;
}

/* A return address that leads nowhere makes a profiler doubt the mappings that it knows. */
static KEEP void
mislead (void)
{
  void *volatile *return_address = (void **) __builtin_frame_address (0) + 1;
  void *real = *return_address;

  *return_address = (void *) 0x100000;
  spin_ms (200);
  *return_address = real;
}

static KEEP int
outlive_library (const char *path)
{
  void (*enter) (int) = (void (*) (int)) dlsym (call_library (path, 100), "enter");

  unlink (path);
  mislead ();
  enter (200);
  return 0;
}

int
main (int argc, char **argv)
{
  const char *mode = argc > 1 ? argv[1] : "";
  pthread_t thread;

  if (strcmp (mode, "fork") == 0)
    {
      if (fork () == 0)
        in_child ();
      else
        in_parent ();
      wait (NULL);
    }
  else if (strcmp (mode, "main-exits") == 0)
    {
      pthread_create (&thread, NULL, outlive_main, argv[2]);
      pthread_exit (NULL);
    }
  else if (strcmp (mode, "thread-execs") == 0)
    {
      pthread_create (&thread, NULL, exec_from_thread, argv + 2);
      pause ();
    }
  else if (strcmp (mode, "reuse-pid") == 0)
    return start_as (start_as (0, argv[2]), argv[3]) < 0;
  else if (strcmp (mode, "memfd") == 0)
    return run_from_memory (argv + 2);
  else if (strcmp (mode, "move-text") == 0)
    return move_text (argv[2]);
  else if (strcmp (mode, "outlive-library") == 0)
    return outlive_library (argv[2]);
  else if (strcmp (mode, "in-turn") == 0)
    for (int i = 2; i < argc; i++)
      dlclose (call_library (argv[i], 80));
  else if (strcmp (mode, "all-at-once") == 0)
    for (int i = 2; i < argc; i++)
      call_library (argv[i], 1);
  else
    return 2;
  return 0;
}
