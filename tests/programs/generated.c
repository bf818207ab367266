/* Runs generated code that leaves the frame pointer alone, as LLVM's does: `outer` saves registers
 * and calls `inner`. argv[1] says what else the process does:
 *   undumpable  closes its memory first
 *   closes      prints its pid, runs the code until SIGUSR1, closes its memory and goes on */
#include "spin.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

__asm__(".pushsection .rodata\n"
        "outer_code: push %rbx; push %r12; sub $24, %rsp; call inner_code\n"
        "  add $24, %rsp; pop %r12; pop %rbx; ret\n"
        "inner_code: push %r13; push %r14; push %r15\n"
        "1: dec %rdi; jnz 1b; pop %r15; pop %r14; pop %r13; ret\n"
        "end_of_code:\n"
        ".popsection");
extern const char outer_code[], inner_code[], end_of_code[];

static void (*outer) (long rounds);
static volatile sig_atomic_t was_told;

static KEEP void
convolve (void)
{
  long long end = thread_cpu_us () + 300000;

  while (thread_cpu_us () < end)
    outer (1000000);
}

/* Through a pointer, so that the call before the return address of `run` could lead anywhere. */
static void (*volatile step) (void) = convolve;

static KEEP void
run (void)
{
  step ();
  NO_TAIL_CALL ();
}

static void
generate (void)
{
  char *code = mmap (NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANON, -1, 0);
  char path[64];
  FILE *map;

  memcpy (code, outer_code, (size_t) (end_of_code - outer_code));
  outer = (void (*) (long)) code;
  snprintf (path, sizeof path, "/tmp/perf-%d.map", getpid ());
  map = fopen (path, "w");
  fprintf (map, "%p %tx outer\n", code, inner_code - outer_code);
  fprintf (map, "%p %tx inner\n", code + (inner_code - outer_code), end_of_code - inner_code);
  fclose (map);
}

static void
tell (int number)
{
  was_told = number;
}

static void
run_until_told (void)
{
  for (was_told = 0; !was_told;)
    run ();
}

int
main (int argc, char **argv)
{
  if (argc == 2 && strcmp (argv[1], "undumpable") == 0)
    prctl (PR_SET_DUMPABLE, 0);
  generate ();
  if (argc == 2 && strcmp (argv[1], "closes") == 0)
    {
      signal (SIGUSR1, tell);
      dprintf (STDOUT_FILENO, "%d\n", getpid ());
      run_until_told ();
      prctl (PR_SET_DUMPABLE, 0);
      run_until_told ();
    }
  run ();
  return 0;
}
