/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keeps decoded records in a queue within one process. */
#pragma once

#include "base/ring.h"
#include "collector/record.h"

typedef struct
{
  guint64 event_id;
  TachoRecord record; /* its pointers lead into the queue */
} TachoQueued;

/* Copies @record and all that it points to. Returns FALSE if there is no room. */
gboolean tacho_record_queue_push (TachoRing *queue, const TachoRecord *record, guint64 event_id);

/* The next record of the queue's batch, which the caller may change until the release; or NULL. */
TachoQueued *tacho_record_queue_next (TachoRing *queue);

/* Gives up the reference that a queued sample has to its stored stack. */
void tacho_queued_clear (TachoQueued *queued);

/* Clears all that has not been read. */
void tacho_record_queue_discard (TachoRing *queue);
