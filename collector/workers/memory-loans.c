/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/workers/memory-loans.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/io.h"
#include "collector/system/held-process.h"

#include <unistd.h>

#define MAX_LOANS 256 /* to one worker */
#define CHECK_INTERVAL_NS (250 * TACHO_NS_PER_MS)

/* A loan takes two descriptors, and all loans together at most a quarter of the limit. */
#define DESCRIPTORS_PER_LOAN 8

typedef struct
{
  TachoContext *context;
  TachoHeldProcess *process;
  guint32 owner;
  int fd;
  gboolean was_orphaned; /* at the last check, the memory was there without the process */
} Loan;

struct TachoMemoryLoans
{
  TachoContext *context;
  GPtrArray *loans;
  gint64 checked_ns;
};

static void
free_loan (gpointer data)
{
  Loan *loan = data;

  loan->context->n_memory_loans--;
  tacho_held_process_free (loan->process);
  tacho_close (&loan->fd);
  g_free (loan);
}

TachoMemoryLoans *
tacho_memory_loans_new (TachoContext *context)
{
  TachoMemoryLoans self = { context, g_ptr_array_new_with_free_func (free_loan), 0 };

  return g_memdup2 (&self, sizeof self);
}

void
tacho_memory_loans_free (TachoMemoryLoans *self)
{
  g_ptr_array_unref (self->loans);
  g_free (self);
}

static gboolean
has_room (const TachoMemoryLoans *self)
{
  return self->loans->len < MAX_LOANS &&
         self->context->n_memory_loans < tacho_raise_fd_limit () / DESCRIPTORS_PER_LOAN;
}

/* The descriptor is for the program that ran when it was opened, so the checks come after that. A
 * child of vfork is passed over, since its memory would outlast it with nobody to vouch for it. */
static TachoLoanState
open_memory (TachoMemoryLoans *self, TachoHeldProcess *process, const TachoLender *lender, int *fd)
{
  g_autoptr (GError) error = NULL;
  gboolean is_owners;

  if (has_room (self))
    *fd = tacho_held_process_open_memory (process);
  is_owners = tacho_held_process_check_owner (process, lender->owner, NULL, &error);
  if (g_error_matches (error, TACHO_ERROR, TACHO_ERROR_NOT_FOUND) ||
      tacho_held_process_shares_memory (process) ||
      tacho_lookahead_changes (self->context->lookahead, lender->pid, lender->time_ns, 0, 0))
    return TACHO_LOAN_MISSED;
  return *fd >= 0 && is_owners ? TACHO_LOAN_MADE : TACHO_LOAN_REFUSED;
}

gboolean
tacho_memory_loans_lend (TachoMemoryLoans *self, TachoWorker *worker, guint32 space,
                         const TachoLender *lender, TachoLoanState *state)
{
  g_autoptr (TachoHeldProcess) process = tacho_held_process_open ((guint32) lender->pid, NULL);
  tacho_autofd int fd = -1;
  Loan loan = { self->context, .owner = lender->owner };

  *state = process != NULL ? open_memory (self, process, lender, &fd) : TACHO_LOAN_MISSED;
  if (*state != TACHO_LOAN_MADE)
    return TRUE;
  if (!tacho_worker_add_memory (worker, space, fd))
    return FALSE;
  loan.process = g_steal_pointer (&process);
  loan.fd = g_steal_fd (&fd);
  g_ptr_array_add (self->loans, g_memdup2 (&loan, sizeof loan));
  self->context->n_memory_loans++;
  return TRUE;
}

/* Reading an address that is not mapped fails while the memory exists, and gives 0 afterwards. */
static gboolean
is_memory_gone (const Loan *loan)
{
  char byte;

  return pread (loan->fd, &byte, 1, 0) == 0;
}

/* The memory outlasts the last thread for a moment. If it stays, another process shares it, and
 * nothing tells whose that is. */
static gboolean
has_same_owner (Loan *loan)
{
  g_autoptr (GError) error = NULL;
  gboolean was_orphaned = loan->was_orphaned;

  if (tacho_held_process_is_dumpable_by (loan->process, loan->owner) ||
      tacho_held_process_check_owner (loan->process, loan->owner, NULL, &error))
    return TRUE;
  loan->was_orphaned = g_error_matches (error, TACHO_ERROR, TACHO_ERROR_NOT_FOUND);
  return loan->was_orphaned && !was_orphaned;
}

gboolean
tacho_memory_loans_check_owners (TachoMemoryLoans *self)
{
  if (self->loans->len == 0 || tacho_monotonic_ns () - self->checked_ns < CHECK_INTERVAL_NS)
    return TRUE;
  self->checked_ns = tacho_monotonic_ns ();
  for (guint i = self->loans->len; i-- > 0;)
    {
      /* Reading takes the lock on the process's mappings, so it is left until it has to decide. */
      if (has_same_owner (self->loans->pdata[i]))
        continue;
      if (!is_memory_gone (self->loans->pdata[i]))
        return FALSE;
      g_ptr_array_remove_index_fast (self->loans, i);
    }
  return TRUE;
}

void
tacho_memory_loans_reset (TachoMemoryLoans *self)
{
  g_ptr_array_set_size (self->loans, 0);
}
