/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One lane for each user sampled, so that a worker that has parsed one user's files never sees
 * another's stacks. Lanes start on demand and end when idle. */
#pragma once

#include "collector/workers/user-workers.h"

typedef struct TachoLanes TachoLanes;

TachoLanes *tacho_lanes_new (TachoContext *context);
void tacho_lanes_free (TachoLanes *self);

/* As the functions of collector/workers/user-workers.h, for the right lane or for all. */
gboolean tacho_lanes_unwind (TachoLanes *self, guint64 cookie, TachoProcess *process,
                             const TachoRecord *sample);
void tacho_lanes_retire (TachoLanes *self, const TachoProcess *process);
void tacho_lanes_forget (TachoLanes *self, TachoPin *pin);
TachoOwed tacho_lanes_pump (TachoLanes *self);
gboolean tacho_lanes_await_jit_files (TachoLanes *self);
guint tacho_lanes_count_workers (const TachoLanes *self);

/* Waits until no more than @tolerated is owed, or @timeout_ns is over. With @conclude, that
 * includes the last try at naming generated code. */
void tacho_lanes_settle (TachoLanes *self, TachoOwed tolerated, gboolean conclude,
                         gint64 timeout_ns);

/* Ends the lanes that have had no sample for a while before @now_ns. */
void tacho_lanes_expire (TachoLanes *self, gint64 now_ns);
