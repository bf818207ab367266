/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/sampling/ring-losses.h"

void
tacho_ring_losses_note_drain (TachoRingLosses *self, gsize size, gint64 now_ns)
{
  if (size == 0)
    return;
  self->drained[1] = self->drained[0];
  self->drained[0] = size;
  self->drained_ns[1] = self->drained_ns[0];
  self->drained_ns[0] = now_ns;
}

/* What filled the ring at an unreported loss was read by the drain then under way or by the next,
 * and nothing came after it. A record takes little more than a quarter of a ring. */
static guint64
count_most_hidden (const TachoRingLosses *self)
{
  gsize full_size = self->ring_size / 3 * 2;
  gint64 freed_ns = self->drained_ns[self->drained[0] > full_size ? 0 : 1];

  if (self->drained[0] + self->drained[1] <= full_size)
    return 0;
  if (self->period_ns == 0)
    return G_MAXUINT32;
  return (guint64) (MAX (freed_ns - self->newest_ns, 0) / self->period_ns);
}

guint64
tacho_ring_losses_take (TachoRingLosses *self)
{
  guint64 before = self->taken;

  self->taken = MAX (self->taken, self->reported);
  if (self->counted > self->skipped)
    self->taken = MAX (self->taken, MIN (self->counted - self->skipped,
                                         self->reported + count_most_hidden (self)));
  return self->taken - before;
}
