/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Spins on other stacks: some that go on in the one before, and some with a root of their own. */
#include "processor.h"
#include "spin.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define CASE_MS (20 * PATIENCE)
#define STACK_SIZE (256 * 1024)
#define GUARD_SIZE getpagesize ()

void on_stack (void (*function) (void), char *top);
void as_task (void (*function) (void), char *top);

#define FUNCTION(name, body)                                                                       \
  __asm__(".text; .type " #name ", %function; " #name ": .cfi_startproc; " body                    \
          "; .cfi_endproc; .size " #name ", . - " #name)

/* As in Rust's stacker, the tables lead back through the frame pointer. */
FUNCTION (on_stack, CALL_ON_STACK);

/* As in Julia, the tables say that there is no caller. */
FUNCTION (as_task, CALL_AS_TASK);

static char *own_stack;

static char *
new_stack (void)
{
  char *low =
      mmap (NULL, STACK_SIZE + 2 * GUARD_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

  if (low == MAP_FAILED || mprotect (low + GUARD_SIZE, STACK_SIZE, PROT_READ | PROT_WRITE) != 0)
    abort ();
  return low + GUARD_SIZE + STACK_SIZE;
}

#define SPINS(name)                                                                                \
  static KEEP void name (void) { spin_ms (CASE_MS); }

SPINS (switched_once)
SPINS (switched_thrice)
SPINS (grown)
SPINS (in_thread)
SPINS (on_heap)
SPINS (deep_on_own_stack)

static KEEP void
back_on_own_stack (void)
{
  CLEAR_FRAME_POINTER ();
  spin_ms (CASE_MS);
}

/* It has more than the sampler searches between its stack pointer and the link. */
static KEEP void
second (void)
{
  volatile char filler[40000];

  CLEAR_FRAME_POINTER ();
  for (unsigned i = 0; i < sizeof filler; i++)
    filler[i] = 0;
  on_stack (switched_thrice, new_stack ());
  NO_TAIL_CALL ();
}

static KEEP void
first (void)
{
  on_stack (second, new_stack ());
  NO_TAIL_CALL ();
}

/* As stacker does, it leaves the top page untouched and keeps pointers to what cannot be read. */
static KEEP void
grow (void)
{
  static int depth;
  char *top = new_stack () - GUARD_SIZE;
  char *volatile filler[3000];

  CLEAR_FRAME_POINTER ();
  for (unsigned i = 0; i < sizeof filler / sizeof *filler; i++)
    filler[i] = top - STACK_SIZE;
  on_stack (++depth < 4 ? grow : grown, top);
  NO_TAIL_CALL ();
}

/* It has more than the sampler searches below the link, and no register that holds it. */
static KEEP void
goes_deep (void)
{
  volatile char filler[40000];

  CLEAR_FRAME_POINTER ();
  for (unsigned i = 0; i < sizeof filler; i++)
    filler[i] = 0;
  deep_on_own_stack ();
  NO_TAIL_CALL ();
}

/* As Erlang does to call C. */
static KEEP void
returns (void)
{
  spin_ms (CASE_MS);
  on_stack (back_on_own_stack, own_stack);
  on_stack (goes_deep, own_stack);
  NO_TAIL_CALL ();
}

static KEEP void *
run_thread (void *unused)
{
  on_stack (in_thread, new_stack ());
  return unused;
}

static KEEP void
in_task (void)
{
  spin_ms (CASE_MS);
  exit (0);
}

int
main (void)
{
  char *heap = malloc (4 * STACK_SIZE / 16);
  pthread_t thread;

  on_stack (switched_once, new_stack ());
  on_stack (first, new_stack ());
  grow ();
  on_stack (on_heap, heap + STACK_SIZE / 16);
  own_stack = (char *) ((unsigned long) &thread & -16UL) - 8192;
  on_stack (returns, new_stack ());
  pthread_create (&thread, NULL, run_thread, NULL);
  pthread_join (thread, NULL);
  as_task (in_task, new_stack ());
}
