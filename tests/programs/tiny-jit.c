/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A runtime that generates `first`, runs it, then puts `second` at the same address.
 * Each calls back into `callback`. argv[1] says how it describes them: "map", "dump", "garbled"
 * for a map and a dump of which only `first` is sound, or "none". */
#include "spin.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE 4096

/* push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret */
static const char machine_code[] = "\x55\x48\x89\xe5\xff\xd7\x5d\xc3";

static KEEP void
callback (void)
{
  spin_ms (120);
}

static FILE *
open_dump (void)
{
  const uint32_t header[10] = { 0x4a695444, 1, sizeof header, 62, 0, (uint32_t) getpid () };
  char path[32];
  FILE *dump;

  snprintf (path, sizeof path, "jit-%d.dump", getpid ());
  dump = fopen (path, "w+");
  if (dump == NULL)
    return NULL;
  fwrite (header, sizeof header, 1, dump);
  fflush (dump);
  return mmap (NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno (dump), 0) != MAP_FAILED
             ? dump
             : NULL;
}

static void
add_to_dump (FILE *dump, const void *code, const char *name)
{
  uint64_t record[7] = { 0, 0, 0, (uintptr_t) code, (uintptr_t) code, sizeof machine_code };
  struct timespec now;

  clock_gettime (CLOCK_MONOTONIC, &now);
  record[0] = (sizeof record + strlen (name) + 1 + sizeof machine_code) << 32;
  record[1] = now.tv_sec * 1000000000ULL + now.tv_nsec;
  fwrite (record, sizeof record, 1, dump);
  fwrite (name, strlen (name) + 1, 1, dump);
  fwrite (code, sizeof machine_code, 1, dump);
  fflush (dump);
}

static KEEP void
generate_and_run (void *code, const char *name, FILE *map, FILE *dump)
{
  mprotect (code, PAGE, PROT_READ | PROT_WRITE);
  memcpy (code, machine_code, sizeof machine_code);
  mprotect (code, PAGE, PROT_READ | PROT_EXEC);
  if (dump != NULL)
    add_to_dump (dump, code, name);
  if (map != NULL)
    fprintf (map, "%lx %zx %s\n", (unsigned long) code, sizeof machine_code, name);
  fflush (NULL);
  ((void (*) (void (*) (void))) code) (callback);
  NO_TAIL_CALL ();
}

int
main (int argc, char **argv)
{
  char *code = mmap (NULL, 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const char *mode = argc > 1 ? argv[1] : "none";
  int is_garbled = strcmp (mode, "garbled") == 0;
  FILE *map = NULL, *dump = NULL;
  char path[32];

  snprintf (path, sizeof path, "/tmp/perf-%d.map", getpid ());
  if (is_garbled || strcmp (mode, "map") == 0)
    map = fopen (path, "w");
  if (is_garbled || strcmp (mode, "dump") == 0)
    dump = open_dump ();

  generate_and_run (code, "first", map, dump);
  if (is_garbled && map != NULL && dump != NULL)
    {
      fwrite ((const void *) main, 256, 1, map);
      fwrite ((const void *) main, 256, 1, dump);
      generate_and_run (code + PAGE, "second", NULL, NULL);
    }
  else
    generate_and_run (code, "second", map, dump);
  return 0;
}
