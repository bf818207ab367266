/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Among a thousand runnable threads on a CPU, even one at nice -20 can wait a second for its turn.
 * The booster is a real-time thread that lends its priority to the reader of a ring that fills up.
 * Readers do not have it all the time, since they would then interrupt the profiled program while
 * another CPU is idle. */
#pragma once

#include "base/ring.h"

typedef struct TachoBooster TachoBooster;

/* It looks at the rings every @interval_ms. NULL where real time is not allowed, which the other
 * functions accept. */
TachoBooster *tacho_booster_new (guint interval_ms);
void tacho_booster_free (TachoBooster *self);

/* The calling thread reads @ring until it leaves, and is late once that holds @late_size bytes. */
void tacho_booster_join (TachoBooster *self, const TachoRing *ring, gsize late_size);
void tacho_booster_leave (TachoBooster *self);
