/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/order.h"

typedef struct
{
  gint64 time_ns;
  guint queue;
} Offer;

struct TachoOrder
{
  Offer *heap;
  guint count;
  guint capacity;
  gint64 reached_ns;
  guint64 comparisons;
};

TachoOrder *
tacho_order_new (void)
{
  TachoOrder *self = g_new0 (TachoOrder, 1);

  self->reached_ns = G_MININT64;
  return self;
}

void
tacho_order_free (TachoOrder *self)
{
  if (self == NULL)
    return;
  g_free (self->heap);
  g_free (self);
}

static gboolean
precedes (TachoOrder *self, Offer a, Offer b)
{
  self->comparisons++;
  return a.time_ns != b.time_ns ? a.time_ns < b.time_ns : a.queue < b.queue;
}

/* Puts @offer into the gap at @slot, or as far above it as it belongs. */
static void
rise (TachoOrder *self, guint slot, Offer offer)
{
  for (; slot > 0 && precedes (self, offer, self->heap[(slot - 1) / 2]); slot = (slot - 1) / 2)
    self->heap[slot] = self->heap[(slot - 1) / 2];
  self->heap[slot] = offer;
}

void
tacho_order_offer (TachoOrder *self, guint queue, gint64 time_ns)
{
  if (self->count == self->capacity)
    {
      self->capacity = MAX (16, 2 * self->capacity);
      self->heap = g_renew (Offer, self->heap, self->capacity);
    }
  rise (self, self->count++, (Offer){ time_ns, queue });
}

gboolean
tacho_order_take (TachoOrder *self, gint64 horizon_ns, guint *queue, gint64 *time_ns)
{
  guint gap = 0;

  if (self->count == 0 || self->heap[0].time_ns > horizon_ns)
    {
      if (horizon_ns < G_MAXINT64)
        self->reached_ns = MAX (self->reached_ns, horizon_ns);
      return FALSE;
    }
  *queue = self->heap[0].queue;
  *time_ns = self->reached_ns = MAX (self->reached_ns, self->heap[0].time_ns);

  /* The last offer nearly always belongs at the bottom, so move the gap there first. */
  self->count--;
  for (guint child = 1; child < self->count; child = 2 * gap + 1)
    {
      if (child + 1 < self->count && precedes (self, self->heap[child + 1], self->heap[child]))
        child++;
      self->heap[gap] = self->heap[child];
      gap = child;
    }
  rise (self, gap, self->heap[self->count]);
  return TRUE;
}

guint64
tacho_order_get_comparisons (const TachoOrder *self)
{
  return self->comparisons;
}
