/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sends the history as it grows, and what an outage has left behind in the time between. */
#pragma once

#include "push/queue.h"
#include "push/spool.h"

/* Returns at SIGTERM or SIGINT, or with an error if this user may not read the history. Without a
 * position it starts at @since_ns. An @interval_ns of 0 follows from what looking costs. */
gboolean tacho_follow (TachoSpool *spool, TachoQueue *queue, gint64 since_ns, gint64 interval_ns,
                       GError **error);
