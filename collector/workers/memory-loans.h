/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The processes whose memory one worker may read. A descriptor for /proc/PID/mem cannot be taken
 * back, so each process is watched until its memory is gone or the worker has ended. */
#pragma once

#include "collector/workers/client.h"
#include "collector/workers/context.h"

typedef struct TachoMemoryLoans TachoMemoryLoans;

/* A process as a sample found it. */
typedef struct
{
  gint32 pid;
  guint32 owner; /* whose worker it is */
  gint64 time_ns;
} TachoLender;

typedef enum
{
  TACHO_LOAN_UNSOUGHT,
  TACHO_LOAN_SOUGHT,
  TACHO_LOAN_MISSED,  /* the program seems to be gone */
  TACHO_LOAN_REFUSED, /* it may not be traced, or there are too many */
  TACHO_LOAN_MADE,
} TachoLoanState;

TachoMemoryLoans *tacho_memory_loans_new (TachoContext *context);
void tacho_memory_loans_free (TachoMemoryLoans *self);

/* Attaches the memory to @space if it is still that program's, and its owner could attach a
 * debugger to it. Returns FALSE to be asked again, and else sets *@state. */
gboolean tacho_memory_loans_lend (TachoMemoryLoans *self, TachoWorker *worker, guint32 space,
                                  const TachoLender *lender, TachoLoanState *state);

/* FALSE if a process is no longer its owner's: then the worker must be ended. It looks only now and
 * then, so it can be called often. */
gboolean tacho_memory_loans_check_owners (TachoMemoryLoans *self);

/* The worker has ended. */
void tacho_memory_loans_reset (TachoMemoryLoans *self);
