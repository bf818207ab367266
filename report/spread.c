/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/spread.h"

#include "base/map.h"

typedef struct
{
  TachoRow row;
  guint kind;
} Part;

struct TachoSpread
{
  gint64 first_ns;
  gint64 bin_ns;
  guint32 n_bins;
  GArray *parts;

  /* Each gives a number from 1 on. */
  TachoMap places;  /* by task and stack */
  TachoMap groups;  /* by place, end and kind */
  TachoMap numbers; /* of a part, by group and bin */
};

TachoSpread *
tacho_spread_new (gint64 first_ns, gint64 bin_ns, guint32 n_bins)
{
  TachoSpread *self = g_new0 (TachoSpread, 1);

  self->first_ns = first_ns;
  self->bin_ns = bin_ns;
  self->n_bins = n_bins;
  self->parts = g_array_new (FALSE, FALSE, sizeof (Part));
  return self;
}

static guint32
find_number (TachoMap *map, guint32 high, guint32 low)
{
  return tacho_map_number (map, tacho_map_key (high, low));
}

static guint32
find_bin (const TachoSpread *self, gint64 time_ns)
{
  guint64 offset_ns = time_ns > self->first_ns ? (guint64) time_ns - (guint64) self->first_ns : 0;

  return (guint32) MIN (offset_ns / (guint64) self->bin_ns, self->n_bins - 1);
}

void
tacho_spread_add (TachoSpread *self, const TachoRow *row, guint kind, TachoSpan span)
{
  guint32 group = find_number (&self->groups, find_number (&self->places, row->task, row->stack),
                               row->end * TACHO_MAX_KINDS + kind);
  guint32 last = find_bin (self, span.last_ns - 1);
  TachoAmount given = { 0 };

  for (guint32 bin = find_bin (self, span.first_ns); bin <= last; bin++)
    {
      guint32 number = find_number (&self->numbers, group, bin);
      TachoAmount so_far = row->amount;
      Part fresh = { { row->task, row->stack, row->end, bin, { 0 } }, kind };

      if (bin < last)
        {
          so_far.weight = (guint64) (self->first_ns + (bin + 1) * self->bin_ns - span.first_ns);
          so_far.count = (guint64) ((double) row->amount.count * (double) so_far.weight /
                                        (double) row->amount.weight +
                                    0.5);
        }
      if (number > self->parts->len)
        g_array_append_val (self->parts, fresh);
      tacho_amount_add (&g_array_index (self->parts, Part, number - 1).row.amount,
                        (TachoAmount){ so_far.weight - given.weight, so_far.count - given.count });
      given = so_far;
    }
}

gsize
tacho_spread_size (const TachoSpread *self)
{
  return self->parts->len * sizeof (Part) + tacho_map_size (&self->places) +
         tacho_map_size (&self->groups) + tacho_map_size (&self->numbers);
}

void
tacho_spread_finish (TachoSpread *self, TachoRows *rows)
{
  tacho_map_clear (&self->places);
  tacho_map_clear (&self->groups);
  tacho_map_clear (&self->numbers);
  for (guint i = 0; i < self->parts->len; i++)
    tacho_rows_add (rows, &g_array_index (self->parts, Part, i).row,
                    g_array_index (self->parts, Part, i).kind);
  g_array_unref (self->parts);
  g_free (self);
}
