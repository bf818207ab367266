/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs some of the C library one instruction at a time. Before each it writes the registers in
 * perf's order, the size of the stack in use, and that stack. */
#include "spin.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <ucontext.h>

#define TRAP_FLAG 0x100

extern char *__libc_stack_end;
static volatile sig_atomic_t is_done;

static void
on_step (int signal, siginfo_t *info, void *context)
{
  greg_t *r = ((ucontext_t *) context)->uc_mcontext.gregs;
  long size = __libc_stack_end - (char *) r[REG_RSP];
  long words[] = { r[REG_RAX], r[REG_RBX], r[REG_RCX], r[REG_RDX], r[REG_RSI], r[REG_RDI],
                   r[REG_RBP], r[REG_RSP], r[REG_RIP], r[REG_EFL], 0,          0,
                   r[REG_R8],  r[REG_R9],  r[REG_R10], r[REG_R11], r[REG_R12], r[REG_R13],
                   r[REG_R14], r[REG_R15], size };
  struct iovec parts[] = { { words, sizeof words }, { (char *) r[REG_RSP], size } };

  if (is_done)
    r[REG_EFL] &= ~TRAP_FLAG;
  else if (writev (1, parts, 2) < 0)
    abort ();
}

static void
start_stepping (int signal, siginfo_t *info, void *context)
{
  ((ucontext_t *) context)->uc_mcontext.gregs[REG_EFL] |= TRAP_FLAG;
}

static KEEP int
fibonacci (int n)
{
  return n < 2 ? n : fibonacci (n - 1) + fibonacci (n - 2);
}

static int
compare (const void *a, const void *b)
{
  return fibonacci (*(const int *) a) - fibonacci (*(const int *) b);
}

int
main (void)
{
  int numbers[] = { 4, 1, 5, 2, 3 };
  char text[64];

  sigaction (SIGTRAP, &(struct sigaction){ .sa_sigaction = on_step, .sa_flags = SA_SIGINFO }, NULL);
  sigaction (SIGUSR1, &(struct sigaction){ .sa_sigaction = start_stepping, .sa_flags = SA_SIGINFO },
             NULL);
  raise (SIGUSR1);
  qsort (numbers, 5, sizeof *numbers, compare);
  snprintf (text, sizeof text, "%d %s", numbers[0], "text");
  is_done = 1;
  return text[0] != '1';
}
