/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Merges queues, each nearly sorted by time, at O(log n) a record. It sees only times: the caller
 * offers the time of each queue's first record and learns which queue to take from. An empty queue
 * is simply not offered, so an idle CPU stalls nothing. */
#pragma once

#include <glib.h>

typedef struct TachoOrder TachoOrder;

TachoOrder *tacho_order_new (void);
void tacho_order_free (TachoOrder *self);

/* Says when the first record of @queue, a number of the caller's choice, was made. Offer a queue
 * again only after it has been taken. */
void tacho_order_offer (TachoOrder *self, guint queue, gint64 time_ns);

/* Takes the oldest offer, unless it is newer than @horizon_ns; of equals, the lowest queue.
 * @time_ns never goes back: a record that comes late gets the latest time or horizon reached. */
gboolean tacho_order_take (TachoOrder *self, gint64 horizon_ns, guint *queue, gint64 *time_ns);

/* How many pairs of offers it has compared so far. */
guint64 tacho_order_get_comparisons (const TachoOrder *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoOrder, tacho_order_free)
