/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/rows.h"

#include "base/map.h"

/* Finding a row misses the cache twice. In a batch, those misses overlap. */
#define BATCH_SIZE 64

typedef struct
{
  TachoRow row;
  guint64 key;
  guint32 number;
  guint16 kind;
} Waiting;

struct TachoRows
{
  GArray *rows;
  GArray *kinds;
  guint32 bin;
  TachoMap groups;  /* from task, end and kind; like the next, for the current bin only */
  TachoMap numbers; /* from group and stack to one more than the index */
  Waiting batch[BATCH_SIZE];
  guint n_waiting;
};

TachoRows *
tacho_rows_new (void)
{
  TachoRows *self = g_new0 (TachoRows, 1);

  self->rows = g_array_sized_new (FALSE, FALSE, sizeof (TachoRow), BATCH_SIZE);
  self->kinds = g_array_new (FALSE, FALSE, sizeof (guint16));
  return self;
}

static void
add_batch (TachoRows *self)
{
  const Waiting *end = self->batch + self->n_waiting;

  for (Waiting *waiting = self->batch; waiting < end; waiting++)
    {
      waiting->number = tacho_map_get (&self->numbers, waiting->key);
      if (waiting->number != 0)
        __builtin_prefetch (&g_array_index (self->rows, TachoRow, waiting->number - 1).amount);
      else
        {
          g_array_append_val (self->rows, waiting->row);
          g_array_append_val (self->kinds, waiting->kind);
          tacho_map_set (&self->numbers, waiting->key, self->rows->len);
        }
    }
  for (const Waiting *waiting = self->batch; waiting < end; waiting++)
    if (waiting->number != 0)
      tacho_amount_add (&g_array_index (self->rows, TachoRow, waiting->number - 1).amount,
                        waiting->row.amount);
  self->n_waiting = 0;
}

static void
end_bin (TachoRows *self)
{
  add_batch (self);
  tacho_map_clear (&self->groups);
  tacho_map_clear (&self->numbers);
}

void
tacho_rows_add (TachoRows *self, const TachoRow *row, guint kind)
{
  guint64 key = tacho_map_key (row->task, row->end * TACHO_MAX_KINDS + kind);
  guint32 group;

  if (row->bin != self->bin)
    end_bin (self);
  self->bin = row->bin;
  group = tacho_map_get (&self->groups, key);
  if (group == 0)
    {
      group = self->groups.count + 1;
      tacho_map_set (&self->groups, key, group);
    }
  key = tacho_map_key (group, row->stack);
  tacho_map_prefetch (&self->numbers, key);
  self->batch[self->n_waiting++] = (Waiting){ .row = *row, .key = key, .kind = (guint16) kind };
  if (self->n_waiting == BATCH_SIZE)
    add_batch (self);
}

TachoRow *
tacho_rows_finish (TachoRows *self, gsize *n_rows, guint16 **kinds)
{
  TachoRow *rows;

  end_bin (self);
  *n_rows = self->rows->len;
  *kinds = (guint16 *) (void *) g_array_free (self->kinds, FALSE);
  rows = (TachoRow *) (void *) g_array_free (self->rows, FALSE);
  g_free (self);
  return rows;
}
