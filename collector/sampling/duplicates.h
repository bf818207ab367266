/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A thread that started while tacho attached can have two events on a CPU, and would be counted
 * twice. This keeps, for each thread and queue, only the records of the first event seen. */
#pragma once

#include "collector/sampling/record-queue.h"

typedef struct TachoDuplicates TachoDuplicates;

TachoDuplicates *tacho_duplicates_new (void);
void tacho_duplicates_free (TachoDuplicates *self);

/* Takes records in time order, and returns whether to keep this one. */
gboolean tacho_duplicates_keep (TachoDuplicates *self, guint queue, const TachoQueued *queued);

/* For a thread that has been given new events. */
void tacho_duplicates_forget (TachoDuplicates *self, gint32 tid);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoDuplicates, tacho_duplicates_free)
