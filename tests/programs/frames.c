/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Spends a few milliseconds in each kind of frame that is hard to unwind. */
#include "processor.h"
#include "spin.h"

#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define CASE_MS (5 * PATIENCE)
#define MAX_STEP_US 500

/* A host that pauses this machine moves the clock on without a sample, so a step counts for only so
 * much. */
#define REPEAT(count, statement)                                                                   \
  for (long long used_us = 0, last_us = thread_cpu_us (), now_us; used_us < CASE_MS * 1000LL;      \
       now_us = thread_cpu_us (),                                                                  \
                 used_us += now_us - last_us < MAX_STEP_US ? now_us - last_us : MAX_STEP_US,       \
                 last_us = now_us)                                                                 \
    for (int i = 0; i < (count); i++)                                                              \
  statement

static volatile int sink;

static KEEP void
inner (void)
{
  REPEAT (200000, __asm__ volatile(""));
}

static KEEP void
outer (void)
{
  inner ();
  NO_TAIL_CALL ();
}

static KEEP void
read_clock (void)
{
  struct timespec now;

  REPEAT (2000, clock_gettime (CLOCK_MONOTONIC, &now));
}

static KEEP void
through_plt (void)
{
  REPEAT (2000, sink = pthread_getconcurrency ());
}

/* Nothing but a prologue and an epilogue. */
static KEEP void
save_registers (void)
{
  CHANGE_PRESERVED_REGISTERS ();
}

/* alloca makes its frame hang on the frame pointer, which its callees must restore. */
static KEEP void
call_briefly (int size)
{
  volatile char *bytes = alloca (size);

  REPEAT (20000, save_registers ());
  bytes[0] = 0;
}

static KEEP void
under_realigned (void)
{
  REPEAT (200000, __asm__ volatile(""));
}

/* gcc describes such a frame with DWARF expressions. */
static KEEP void
realigned (int size)
{
  volatile char aligned[64] __attribute__ ((aligned (64)));
  volatile char *bytes = alloca (size);

  under_realigned ();
  aligned[0] = bytes[0] = 0;
}

static KEEP void
plain_handler (int signal_number)
{
  REPEAT (200000, __asm__ volatile(""));
}

static KEEP void
info_handler (int signal_number, siginfo_t *info, void *context)
{
  REPEAT (200000, __asm__ volatile(""));
}

/* Signals itself without a call, so that it is the very function that gets interrupted. */
static KEEP void
interrupted (struct sigaction action)
{
  sigaction (SIGTRAP, &action, NULL);
  RAISE_TRAP ();
}

static KEEP void
in_vfork_child (void)
{
  REPEAT (200000, __asm__ volatile(""));
}

static KEEP void
call_vfork (int spin)
{
  /* NOLINTBEGIN(clang-analyzer-*.vfork,clang-analyzer-unix.Vfork): vfork is the case at hand */
  if (vfork () == 0)
    {
      if (spin)
        in_vfork_child ();
      _exit (0);
    }
  /* NOLINTEND(clang-analyzer-*.vfork,clang-analyzer-unix.Vfork) */
  wait (NULL);
}

static KEEP void *
in_thread (void *data)
{
  REPEAT (200000, __asm__ volatile(""));
  return NULL;
}

static KEEP void
in_fibre (void)
{
  REPEAT (200000, __asm__ volatile(""));
}

static KEEP void
run_fibre (void)
{
  static char stack[16384];
  static ucontext_t fibre, caller;

  /* Otherwise the linker decides whether the vDSO's frame begins in a page that is not there. */
  memset (stack, 1, sizeof stack);
  getcontext (&fibre);
  fibre.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof stack };
  fibre.uc_link = &caller;
  makecontext (&fibre, in_fibre, 0);
  swapcontext (&caller, &fibre);
}

static KEEP __attribute__ ((noreturn)) void
never_returns (void)
{
  REPEAT (200000, __asm__ volatile(""));
  exit (0);
}

static KEEP void
ends_in_call (void)
{
  never_returns ();
}

int
main (int argc, char **argv)
{
  pthread_t thread;

  outer ();
  read_clock ();
  through_plt ();
  call_briefly (argc);
  realigned (argc);
  interrupted ((struct sigaction){ .sa_handler = plain_handler });
  interrupted ((struct sigaction){ .sa_sigaction = info_handler, .sa_flags = SA_SIGINFO });
  for (int i = 0; i < 10; i++)
    call_vfork (i == 0);
  pthread_create (&thread, NULL, in_thread, NULL);
  pthread_join (thread, NULL);
  run_fibre ();
  if (argc > 0)
    ends_in_call ();
  return 0;
}
