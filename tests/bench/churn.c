/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Usage: churn MODEL.so COUNT
 * Runs COUNT short processes, one after another. Each loads a library, which every few processes
 * is replaced by a copy of MODEL.so with a new build ID. MODEL.so is built from this file too. */
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <unistd.h>

#define PROCESSES_PER_LIBRARY 10
#define MAX_LIBRARY_SIZE (1 << 20)
#define NOTE_NAME_SIZE 4
#define BUILD_ID_SIZE 16

int churn_work (void);

int
churn_work (void)
{
  for (int i = 0; i < 500000; i++)
    __asm__ volatile("");
  return 0;
}

static int
use_library (const char *path)
{
  void *library = dlopen (path, RTLD_NOW);
  int (*work) (void) = library != NULL ? dlsym (library, "churn_work") : NULL;

  return work != NULL ? work () : 1;
}

static int
replace_library (const char *path, const char *image, ssize_t size, char *build_id)
{
  int fd;

  unlink (path);
  fd = open (path, O_WRONLY | O_CREAT, 0700);
  return getrandom (build_id, BUILD_ID_SIZE, 0) > 0 && write (fd, image, size) == size &&
         close (fd) == 0;
}

int
main (int argc, char **argv)
{
  static const char note[] = "GNU\0soak-build-id-00";
  static char image[MAX_LIBRARY_SIZE];
  char path[PATH_MAX];
  char *build_id;
  ssize_t size;

  if (argc != 3)
    return argc == 2 ? use_library (argv[1]) : 2;
  size = read (open (argv[1], O_RDONLY | O_CLOEXEC), image, sizeof image);
  build_id = size > 0 ? memmem (image, size, note, sizeof note - 1) : NULL;
  if (build_id == NULL)
    return 1;
  snprintf (path, sizeof path, "%s.current", argv[1]);
  for (long i = 0; i < strtol (argv[2], NULL, 10); i++)
    {
      int status = 1;
      pid_t child;

      if ((i % PROCESSES_PER_LIBRARY == 0 &&
           !replace_library (path, image, size, build_id + NOTE_NAME_SIZE)) ||
          posix_spawn (&child, argv[0], NULL, NULL, (char *[]){ argv[0], path, NULL }, environ) !=
              0 ||
          waitpid (child, &status, 0) < 0 || status != 0)
        return 1;
    }
  return 0;
}
