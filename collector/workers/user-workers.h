/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The workers of one user, and the way from a sample's user state to its stack in the dictionary.
 * One worker unwinds and names functions. Another reads DWARF, which can take seconds, so that
 * samples never wait for it. */
#pragma once

#include "collector/tracker/process.h"
#include "collector/workers/context.h"

typedef struct TachoLane TachoLane;

/* No two lanes of a pipeline ever have the same @serial. */
TachoLane *tacho_lane_new (TachoContext *context, guint32 serial);
void tacho_lane_free (TachoLane *self);

/* The context's `unwound` gets @cookie later. FALSE if the worker is too far behind. */
gboolean tacho_lane_unwind (TachoLane *self, guint64 cookie, TachoProcess *process,
                            const TachoRecord *sample);

void tacho_lane_retire (TachoLane *self, const TachoProcess *process);
void tacho_lane_forget (TachoLane *self, TachoPin *pin);

typedef enum
{
  TACHO_OWED_NOTHING,
  TACHO_OWED_INLINES,
  TACHO_OWED_STACKS, /* or function names */
} TachoOwed;

/* Takes the replies, after waiting up to @timeout_ms for some, and sends what is queued. */
TachoOwed tacho_lane_pump (TachoLane *self, int timeout_ms);

/* Makes the last try at naming generated code, for the processes that are still running. */
void tacho_lane_conclude (TachoLane *self);

/* Whether generated code waits for a JIT file that has yet to be written. */
gboolean tacho_lane_awaits_jit_files (TachoLane *self);

guint tacho_lane_count_workers (const TachoLane *self);
