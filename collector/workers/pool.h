/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The workers of all users. A worker that has parsed one user's files never sees another's stacks.
 * A user's threads are spread over more workers when the first cannot keep up, and all of hers end
 * when she has not been sampled for a minute. */
#pragma once

#include "collector/tracker/process.h"
#include "collector/workers/context.h"

typedef struct TachoPool TachoPool;

TachoPool *tacho_pool_new (TachoContext *context);
void tacho_pool_free (TachoPool *self);

/* The context's `unwound` gets @cookie later. FALSE if her worker is too far behind. */
gboolean tacho_pool_unwind (TachoPool *self, guint64 cookie, TachoProcess *process,
                            const TachoRecord *sample);

void tacho_pool_retire (TachoPool *self, const TachoProcess *process);
void tacho_pool_forget (TachoPool *self, TachoPin *pin);

typedef enum
{
  TACHO_OWED_NOTHING,
  TACHO_OWED_INLINES,
  TACHO_OWED_STACKS, /* or function names */
} TachoOwed;

/* Takes the replies that have come. */
void tacho_pool_receive (TachoPool *self);

/* Whether the replies can wait for the next batch: all is sent, and the workers keep up. */
gboolean tacho_pool_can_wait (const TachoPool *self);

/* Takes the replies that have come, and sends what can be sent. Call it when the context's
 * `epoll_fd` is readable, and after adding samples. */
TachoOwed tacho_pool_pump (TachoPool *self);

/* Waits until no more than @tolerated is owed, or @timeout_ns is over. With @passes_stuck, it does
 * not wait for a worker that has stopped answering. */
void tacho_pool_settle (TachoPool *self, TachoOwed tolerated, gboolean passes_stuck,
                        gint64 timeout_ns);

/* These two are as in unwinding-worker.h. */
void tacho_pool_conclude (TachoPool *self);
gboolean tacho_pool_awaits_jit_files (TachoPool *self);

/* Ends the workers of users who have had no sample for a while before @now_ns. */
void tacho_pool_expire (TachoPool *self, gint64 now_ns);

guint tacho_pool_count_workers (const TachoPool *self);
