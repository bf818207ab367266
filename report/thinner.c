/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/thinner.h"

#include "base/map.h"

/* Nothing is thinned until the dictionary has gained the first number of stacks. From then on, the
 * aim is that the whole input adds only the second. A page has room for a quarter of their sum. */
#define EXACT_STACKS 1500000
#define FURTHER_STACKS 2500000

/* While runs are shorter, a sample whose stack has been looked up already joins none. */
#define LONG_RUN_LENGTH 16

#define SAMPLES_BETWEEN_CHECKS 16384
#define MAX_RUN_LENGTH 65536

typedef struct
{
  TachoRow row;
  guint kind;
  guint length;
  TachoLateStack winner;
} Run;

struct TachoThinner
{
  TachoMerge *merge;
  TachoRows *rows;
  guint64 n_samples;
  guint32 first_stack; /* those before it come from earlier readings */
  guint32 n_stacks;    /* since then, at the last check */
  double run_length;
  guint longest;

  guint32 bin;
  GArray *runs;     /* of that bin */
  TachoMap numbers; /* one more than an index of those, by task, end and kind */
};

TachoThinner *
tacho_thinner_new (TachoMerge *merge, TachoRows *rows)
{
  TachoThinner *self = g_new (TachoThinner, 1);

  *self = (TachoThinner){ merge, rows, .run_length = 1, .longest = 1,
                          .runs = g_array_new (FALSE, TRUE, sizeof (Run)) };
  self->first_stack = tacho_dict_count (tacho_merge_get_dict (merge), TACHO_TABLE_STACKS);
  tacho_merge_choose_stacks (merge, TACHO_STACKS_LATE);
  return self;
}

static void
end_run (TachoThinner *self, Run *run)
{
  if (run->length == 0)
    return;
  if (run->winner.decoder != NULL)
    run->row.stack = tacho_late_stack_look_up (run->winner);
  tacho_rows_add (self->rows, &run->row, run->kind);
  self->longest = MAX (self->longest, run->length);
  tacho_late_stack_keep (&run->winner, (TachoLateStack){ 0 });
  run->length = 0;
}

static void
end_runs (TachoThinner *self)
{
  for (guint i = 0; i < self->runs->len; i++)
    end_run (self, &g_array_index (self->runs, Run, i));
  g_array_set_size (self->runs, 0);
  tacho_map_clear (&self->numbers);
}

/* How many samples the input has in all, if the rest is like what has been read. */
static double
expect_samples (const TachoThinner *self)
{
  const GPtrArray *readers = tacho_merge_get_readers (self->merge);
  guint64 done = 0, all = 0;

  for (guint i = 0; i < readers->len; i++)
    tacho_reader_add_progress (readers->pdata[i], &done, &all);
  return (double) self->n_samples * (double) all / (double) MAX (done, 1);
}

/* Runs get shorter again where few stacks are new. */
static void
adjust (TachoThinner *self)
{
  guint32 n_stacks =
      tacho_dict_count (tacho_merge_get_dict (self->merge), TACHO_TABLE_STACKS) - self->first_stack;
  double growth = n_stacks - self->n_stacks;

  self->n_stacks = n_stacks;
  if (n_stacks > EXACT_STACKS)
    {
      double excess = growth * expect_samples (self) / SAMPLES_BETWEEN_CHECKS / FURTHER_STACKS;

      self->run_length = CLAMP (self->run_length * CLAMP (excess, 0.7, 2), 1, MAX_RUN_LENGTH);
    }
}

static void
join_run (TachoThinner *self, const TachoRow *row, guint kind, TachoLateStack stack)
{
  guint32 number = tacho_map_number (&self->numbers,
                                     tacho_map_key (row->task, row->end * TACHO_MAX_KINDS + kind));
  Run *run;

  if (number > self->runs->len)
    g_array_set_size (self->runs, number);
  run = &g_array_index (self->runs, Run, number - 1);
  if (run->length++ == 0)
    {
      run->row = *row;
      run->kind = kind;
    }
  else
    tacho_amount_add (&run->row.amount, row->amount);
  if (run->length == 1 || tacho_amount_wins (row->amount, run->row.amount, self->n_samples))
    {
      run->row.stack = row->stack;
      tacho_late_stack_keep (&run->winner, stack);
    }
  if (run->length + 1 > self->run_length)
    end_run (self, run);
}

void
tacho_thinner_add (TachoThinner *self, const TachoRow *row, guint kind)
{
  TachoLateStack stack = tacho_reader_get_late_stack (
      tacho_merge_get_readers (self->merge)->pdata[tacho_merge_get_current (self->merge)]);
  TachoRow whole = *row;

  if (row->bin != self->bin)
    end_runs (self);
  self->bin = row->bin;
  if (++self->n_samples % SAMPLES_BETWEEN_CHECKS == 0)
    adjust (self);
  if (self->run_length >= (stack.decoder != NULL ? 2 : LONG_RUN_LENGTH))
    {
      join_run (self, row, kind, stack);
      return;
    }
  if (stack.decoder != NULL)
    whole.stack = tacho_late_stack_look_up (stack);
  tacho_rows_add (self->rows, &whole, kind);
}

guint
tacho_thinner_finish (TachoThinner *self)
{
  guint longest;

  end_runs (self);
  longest = self->longest;
  g_array_unref (self->runs);
  g_free (self);
  return longest;
}
