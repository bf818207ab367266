/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One of a user's workers that unwind: what it has been told of each process, and the way from its
 * replies to stacks and function names in the dictionary. */
#pragma once

#include "collector/workers/inliner.h"

typedef struct TachoUnwindingWorker TachoUnwindingWorker;

/* The workers of one user have the same @user_serial, and so share their locations and names.
 * @inliner may be NULL. It and @store must outlive the worker. */
TachoUnwindingWorker *tacho_unwinding_worker_new (TachoContext *context, guint32 user_serial,
                                                  TachoStackStore *store, TachoInliner *inliner);
void tacho_unwinding_worker_free (TachoUnwindingWorker *self);

TachoSupervisor *tacho_unwinding_worker_get_supervisor (TachoUnwindingWorker *self);

/* The context's `unwound` gets @cookie later. */
void tacho_unwinding_worker_unwind (TachoUnwindingWorker *self, guint64 cookie,
                                    TachoProcess *process, const TachoRecord *sample,
                                    TachoStoredStack *stack);

/* Sends what it can. Returns whether it has held back requests for names, which it does not do
 * @in_a_hurry. */
gboolean tacho_unwinding_worker_send (TachoUnwindingWorker *self, gboolean in_a_hurry);

/* No more samples of @process will come. */
void tacho_unwinding_worker_retire (TachoUnwindingWorker *self, const TachoProcess *process);

/* Makes a try at naming the generated code that had no name when it was sampled. */
void tacho_unwinding_worker_conclude (TachoUnwindingWorker *self);

/* Whether generated code waits for a JIT file that has yet to be written. */
gboolean tacho_unwinding_worker_awaits_jit_files (TachoUnwindingWorker *self);
