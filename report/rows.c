/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/rows.h"

#include "base/map.h"

/* Finding a row misses the cache twice. In a batch, those misses overlap. */
#define BATCH_SIZE 64

struct TachoRows
{
  TachoRow *rows;
  guint16 *kinds;
  gboolean has_other_kinds; /* than 0 */
  gsize n_rows;
  gsize capacity;

  /* A row's number is one more than its index. Most stacks have one row in a bin, which is found
   * by the stack alone. The maps hold the other rows of the current bin. */
  guint32 last_of_earlier_bins;
  GArray *by_stack;
  TachoMap groups;  /* from task, end and kind */
  TachoMap numbers; /* from group and stack */

  TachoRow batch[BATCH_SIZE];
  guint16 batch_kinds[BATCH_SIZE];
  guint n_waiting;
};

TachoRows *
tacho_rows_new (void)
{
  TachoRows *self = g_new0 (TachoRows, 1);

  self->capacity = BATCH_SIZE;
  self->rows = g_new (TachoRow, self->capacity);
  self->kinds = g_new (guint16, self->capacity);
  self->by_stack = g_array_new (FALSE, TRUE, sizeof (guint32));
  return self;
}

/* Returns the number of a new row that has no samples yet. */
static guint32
start_row (TachoRows *self, const TachoRow *like, guint16 kind)
{
  if (self->n_rows == self->capacity)
    {
      self->capacity += self->capacity / 2 + 1;
      self->rows = g_renew (TachoRow, self->rows, self->capacity);
      self->kinds = g_renew (guint16, self->kinds, self->capacity);
    }
  self->rows[self->n_rows] = (TachoRow){ like->task, like->stack, like->end, like->bin, { 0 } };
  self->kinds[self->n_rows] = kind;
  return (guint32) ++self->n_rows;
}

static guint32
find_row (TachoRows *self, const TachoRow *like, guint16 kind)
{
  guint32 *first = &g_array_index (self->by_stack, guint32, like->stack);
  guint64 key = tacho_map_key (like->task, like->end * TACHO_MAX_KINDS + kind);
  guint32 group, number;

  if (self->n_rows > 0 && self->rows[self->n_rows - 1].bin != like->bin)
    {
      self->last_of_earlier_bins = (guint32) self->n_rows;
      tacho_map_clear (&self->groups);
      tacho_map_clear (&self->numbers);
    }
  if (*first <= self->last_of_earlier_bins)
    return *first = start_row (self, like, kind);
  if (self->rows[*first - 1].task == like->task && self->rows[*first - 1].end == like->end &&
      (!self->has_other_kinds || self->kinds[*first - 1] == kind))
    return *first;

  group = tacho_map_get (&self->groups, key);
  if (group == 0)
    {
      group = self->groups.count + 1;
      tacho_map_set (&self->groups, key, group);
    }
  key = tacho_map_key (group, like->stack);
  number = tacho_map_get (&self->numbers, key);
  if (number == 0)
    {
      number = start_row (self, like, kind);
      tacho_map_set (&self->numbers, key, number);
    }
  return number;
}

static void
add_batch (TachoRows *self)
{
  for (guint i = 0; i < self->n_waiting; i++)
    {
      guint32 number = g_array_index (self->by_stack, guint32, self->batch[i].stack);
      const TachoRow *row = &self->rows[MAX (number, 1) - 1];

      __builtin_prefetch (&row->task);
      __builtin_prefetch (&row->amount);
    }
  for (guint i = 0; i < self->n_waiting; i++)
    {
      guint32 number = find_row (self, &self->batch[i], self->batch_kinds[i]);

      tacho_amount_add (&self->rows[number - 1].amount, self->batch[i].amount);
    }
  self->n_waiting = 0;
}

void
tacho_rows_add (TachoRows *self, const TachoRow *row, guint kind)
{
  if (row->stack >= self->by_stack->len)
    g_array_set_size (self->by_stack, row->stack + 4096);
  __builtin_prefetch (&g_array_index (self->by_stack, guint32, row->stack));
  self->has_other_kinds |= kind != 0;
  self->batch_kinds[self->n_waiting] = (guint16) kind;
  self->batch[self->n_waiting++] = *row;
  if (self->n_waiting == BATCH_SIZE)
    add_batch (self);
}

gsize
tacho_rows_size (const TachoRows *self)
{
  return self->n_rows * (sizeof *self->rows + sizeof *self->kinds) +
         self->by_stack->len * sizeof (guint32) + tacho_map_size (&self->groups) +
         tacho_map_size (&self->numbers);
}

TachoRow *
tacho_rows_finish (TachoRows *self, gsize *n_rows, guint16 **kinds)
{
  TachoRow *rows;

  add_batch (self);
  rows = self->rows;
  *n_rows = self->n_rows;
  *kinds = self->kinds;
  tacho_map_clear (&self->groups);
  tacho_map_clear (&self->numbers);
  g_array_unref (self->by_stack);
  g_free (self);
  return rows;
}
