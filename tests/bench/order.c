/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The cost of merging the queues of simulated CPUs, all busy or all but two idle. */
#include "base/order.h"
#include "base/clock.h"
#include "base/map.h"

#include <stdio.h>

#define N_RECORDS 5000000
#define PERIOD_NS 1000000

static void
measure (guint n_queues, guint n_busy)
{
  g_autoptr (TachoOrder) order = tacho_order_new ();
  gint64 start_ns = tacho_monotonic_ns (), time_ns = 0;
  guint queue;

  for (guint i = 0; i < n_busy; i++)
    tacho_order_offer (order, i * (n_queues / n_busy), (gint64) (tacho_hash (i) % PERIOD_NS));
  for (guint i = 0; i < N_RECORDS && tacho_order_take (order, G_MAXINT64, &queue, &time_ns); i++)
    tacho_order_offer (order, queue, time_ns + (gint64) (tacho_hash (i) % (2 * PERIOD_NS)));
  printf ("%6u %6u %12.1f %8.1f\n", n_queues, n_busy,
          (double) tacho_order_get_comparisons (order) / N_RECORDS,
          (double) (tacho_monotonic_ns () - start_ns) / N_RECORDS);
}

int
main (void)
{
  puts ("queues   busy  comparisons       ns   (for each record)");
  for (guint n_queues = 4; n_queues <= 1024; n_queues *= 4)
    measure (n_queues, n_queues);
  measure (256, 2);
  return 0;
}
