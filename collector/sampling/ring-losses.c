/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/sampling/ring-losses.h"

void
tacho_ring_losses_note_drain (TachoRingLosses *self, gsize size)
{
  if (size == 0)
    return;
  self->drained[1] = self->drained[0];
  self->drained[0] = size;
}

/* What filled the ring at an unreported loss was read by the drain then under way or by the next,
 * and nothing came after it. A record takes little more than a quarter of a ring. */
static gboolean
may_hide_loss (const TachoRingLosses *self)
{
  return self->drained[0] + self->drained[1] > self->ring_size / 3 * 2;
}

guint64
tacho_ring_losses_take (TachoRingLosses *self)
{
  guint64 before = self->taken;

  self->taken = MAX (self->taken, self->reported);
  if (may_hide_loss (self) && self->counted > self->skipped)
    self->taken = MAX (self->taken, self->counted - self->skipped);
  return self->taken - before;
}
