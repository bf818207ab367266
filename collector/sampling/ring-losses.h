/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Counts the records that did not fit into one perf ring.
 *
 * The kernel reports a loss only ahead of the next record that fits, so the last one shows only in
 * the events' own counters. Newer kernels also add to those the periods that a late timer skipped.
 * These are no loss: the next sample has their weight. They add the ticks in the kernel too, where
 * only user code is sampled. So a counter is believed only as far as time has passed for losses. */
#pragma once

#include <glib.h>

/* Starts as zeroes, apart from @ring_size and @period_ns. */
typedef struct
{
  gsize ring_size;
  guint64 reported; /* by LOST records */
  guint64 counted;  /* by events that are closed */
  guint64 skipped;  /* periods, as the weights of samples show them */
  gint64 period_ns; /* of the clock whose samples it takes, or 0 */
  gint64 newest_ns; /* the time of the last sample that was read */
  gsize drained[2];
  gint64 drained_ns[2];
  guint64 taken;
} TachoRingLosses;

/* Notes that @size bytes were read from the ring in one go, up to @now_ns. */
void tacho_ring_losses_note_drain (TachoRingLosses *self, gsize size, gint64 now_ns);

/* Returns the losses since the last call. */
guint64 tacho_ring_losses_take (TachoRingLosses *self);
