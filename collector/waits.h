/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Makes the events of a wait from its records. Only one record has the stack, and the waker's is in
 * another, so all events go through the outbox with a link, and are joined as they leave it. */
#pragma once

#include "collector/outbox.h"
#include "collector/workers/context.h"

typedef struct TachoWaits TachoWaits;

TachoWaits *tacho_waits_new (TachoContext *context, TachoOutbox *outbox);
void tacho_waits_free (TachoWaits *self);

/* Turns @outgoing, which was prepared as a sample, into the first event of @wait. Once that is in
 * the outbox, the other function adds the events that go with it. */
void tacho_waits_begin (TachoWaits *self, const TachoWaitRecord *wait, TachoOutgoing *outgoing);
void tacho_waits_post_rest (TachoWaits *self, const TachoWaitRecord *wait,
                            const TachoOutgoing *first);

/* Takes a TACHO_RECORD_WAIT_PIECE. */
void tacho_waits_post_piece (TachoWaits *self, const TachoRecord *record);

/* For a sample of a wait that does not belong in the capture, so that its pieces do not either. */
void tacho_waits_withhold (TachoWaits *self, const TachoRecord *record);

/* For each linked event that leaves the outbox. Returns whether it is one to store. A piece whose
 * stack never came turns into a loss. */
gboolean tacho_waits_complete (TachoWaits *self, const TachoWaitLink *link, TachoEvent *event);

/* Moves the stacks of unfinished waits to the context's new dictionary. */
void tacho_waits_leave_dict (TachoWaits *self, const TachoDict *old);

/* Forgets the threads of which nothing has been heard for a while. */
void tacho_waits_expire (TachoWaits *self, gint64 now_ns);
