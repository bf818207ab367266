/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Counts the records that did not fit into one perf ring.
 *
 * The kernel reports a loss only ahead of the next record that fits, so the last one shows only in
 * the events' own counters. Newer kernels also add to those the periods that a late timer skipped.
 * These are no loss: the next sample has their weight. */
#pragma once

#include <glib.h>

/* Starts as zeroes, apart from @ring_size. */
typedef struct
{
  gsize ring_size;
  guint64 reported; /* by LOST records */
  guint64 counted;  /* by events that are closed */
  guint64 skipped;  /* periods, as the weights of samples show them */
  gsize drained[2];
  guint64 taken;
} TachoRingLosses;

/* Notes that @size bytes were read from the ring in one go. */
void tacho_ring_losses_note_drain (TachoRingLosses *self, gsize size);

/* Returns the losses since the last call. */
guint64 tacho_ring_losses_take (TachoRingLosses *self);
