/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/changes/steps.h"

#include <math.h>
#include <string.h>

/* Leaving a stretch out can lay bare another around it. */
#define MAX_ROUNDS 8

/* Of the level. Noise makes edges of nearly this size, and one must not undo a true step. */
#define SMALL_STRETCH 0.25

/* Where half a `lasting` has fewer, a longer time is shown. */
#define SHOWN_SAMPLES 3000

#define EDGE(edges, i) (&g_array_index (edges, TachoEdge, i))

static gboolean
is_large (const TachoEdge *edge)
{
  return fabs (tacho_edge_get_size (edge)) >=
         MAX (TACHO_LEAST_CPUS, TACHO_LEAST_CHANGE * MIN (edge->from, edge->to));
}

/* The stretch of @wanted bins that has the fewest bins left out, and then is nearest. */
static TachoBins
choose_shown (const TachoLoad *load, const guint8 *left_out, TachoBins room, guint wanted,
              gboolean is_before)
{
  guint length = MIN (wanted, room.end - room.first), least_cost = G_MAXUINT;
  TachoBins best = room;

  for (guint away = 0;
       away <= MIN (TACHO_PASSING_LENGTHS * load->lasting, room.end - room.first - length); away++)
    {
      guint first = is_before ? room.end - away - length : room.first + away, cost = away;

      for (guint bin = first; bin < first + length; bin++)
        cost += left_out[bin] * load->lasting / 2;
      if (cost < least_cost)
        {
          least_cost = cost;
          best = (TachoBins){ first, first + length };
        }
    }
  return best;
}

/* Where, in bins that were left out, a step of @size fits best. 0 if no place is better than an
 * end of theirs. */
static guint
locate_inside (const TachoLoad *load, TachoBins hole, double size)
{
  const double *cpus = load->cpus;
  guint count = hole.end - hole.first, best = 0;
  double total = 0, squares = 0, before = 0, best_gain;

  for (guint bin = hole.first; bin < hole.end; bin++)
    {
      total += cpus[bin];
      squares += bin > hole.first ? pow (cpus[bin] - cpus[bin - 1], 2) : 0;
    }

  /* The gain is what the step takes off the sum of squares, and must pass twice the variance. */
  best_gain = squares / count;
  for (guint n = 1; n < count; n++)
    {
      double gain;

      before += cpus[hole.first + n - 1];
      gain = (double) n * (count - n) / count * size *
             (2 * ((total - before) / (count - n) - before / n) - size);
      if (gain > best_gain)
        {
          best_gain = gain;
          best = hole.first + n;
        }
    }
  return best;
}

static TachoStep
make_step (const TachoLoad *load, const guint8 *left_out, const TachoEdge *edge)
{
  TachoBins hole = { edge->before.end, edge->after.first };
  TachoStep step = { *edge, (hole.first + hole.end) / 2, hole, .daily_factor = 1 };
  double enough = SHOWN_SAMPLES * load->quantum / MAX (MAX (edge->from, edge->to), load->quantum);
  guint length = (guint) CLAMP (enough, load->lasting / 2.0, 2.0 * load->lasting);

  /* The first and the last bin of a job are only partly filled by it. */
  if (hole.end - hole.first > load->lasting / 3 + 2)
    {
      guint inside = locate_inside (load, (TachoBins){ hole.first + 1, hole.end - 1 },
                                    tacho_edge_get_size (edge));

      step.bin = inside != 0 ? inside : step.bin;
    }

  /* The step itself may lie in the bin on either side. */
  step.shown[0] = choose_shown (load, left_out, (TachoBins){ edge->room.first + 1, hole.first - 1 },
                                length, TRUE);
  step.shown[1] =
      choose_shown (load, left_out, (TachoBins){ hole.end + 1, edge->room.end - 1 }, length, FALSE);
  step.between = (TachoBins){ step.shown[0].end, step.shown[1].first };
  return step;
}

/* Whether the edges from @first to @last lead away from a level and most of the way back. */
static gboolean
come_back (const GArray *edges, guint first, guint last)
{
  double side = copysign (1, tacho_edge_get_size (EDGE (edges, first))), height = 0,
         lowest = INFINITY;

  for (guint i = first; i < last; i++)
    {
      height += side * tacho_edge_get_size (EDGE (edges, i));
      lowest = MIN (lowest, height);
    }
  height += side * tacho_edge_get_size (EDGE (edges, last));
  if (EDGE (edges, first)->is_abrupt != EDGE (edges, last)->is_abrupt &&
      lowest < 2 * SMALL_STRETCH * fabs (EDGE (edges, first)->from))
    return FALSE;
  if (lowest < SMALL_STRETCH * fabs (EDGE (edges, first)->from))
    return lowest > 0 && height < lowest / 3 && height > -lowest / 2;
  return height < lowest / 2 && height > -lowest;
}

static guint
count_bins_between (const GArray *edges, guint first, guint last)
{
  return EDGE (edges, last)->before.end - EDGE (edges, first)->after.first;
}

/* Finds the shortest stretch that passes. So a burst goes before the quiet time between two. */
static gboolean
find_passing (const TachoLoad *load, const GArray *edges, guint *first, guint *last)
{
  guint shortest = TACHO_PASSING_LENGTHS * load->lasting + 1;
  gboolean found = FALSE;

  for (guint i = 0; i < edges->len; i++)
    for (guint j = i + 1; j < edges->len && count_bins_between (edges, i, j) < shortest; j++)
      if (come_back (edges, i, j))
        {
          shortest = count_bins_between (edges, i, j);
          *first = i;
          *last = j;
          found = TRUE;
        }
  return found;
}

/* The edges themselves may lie in the bin on either side. */
static void
leave_out (TachoSteps *self, const TachoEdge *start, const TachoEdge *end, guint8 why)
{
  for (guint bin = start->before.end - 1; bin <= end->after.first; bin++)
    self->left_out[bin] = self->left_out[bin] != 0 ? self->left_out[bin] : why;
}

/* Returns whether there was any. */
static gboolean
leave_out_passing (TachoSteps *self, const TachoLoad *load, GArray *edges)
{
  gboolean any = FALSE;
  guint first = 0, last = 0;

  for (; find_passing (load, edges, &first, &last); any = TRUE)
    {
      const TachoEdge *start = EDGE (edges, first), *end = EDGE (edges, last);

      if (is_large (start) && is_large (end) &&
          count_bins_between (edges, first, last) >= load->lasting / 2)
        {
          TachoStep pair[] = { make_step (load, self->left_out, start),
                               make_step (load, self->left_out, end) };

          g_array_append_vals (self->passing, pair, G_N_ELEMENTS (pair));
        }
      leave_out (self, start, end, TACHO_LEFT_OUT_PASSING);
      g_array_remove_range (edges, first, last + 1 - first);
    }
  return any;
}

/* So a level that is reached in several steps, as in a rolling deployment, becomes one edge. */
static gboolean
leave_out_between_near (TachoSteps *self, const TachoLoad *load, const GArray *edges)
{
  gboolean any = FALSE;

  for (guint i = 1; i < edges->len; i++)
    if (count_bins_between (edges, i - 1, i) < load->lasting / 2 &&
        EDGE (edges, i - 1)->is_abrupt == EDGE (edges, i)->is_abrupt)
      {
        leave_out (self, EDGE (edges, i - 1), EDGE (edges, i), TACHO_LEFT_OUT_BETWEEN);
        any = TRUE;
      }
  return any;
}

static gboolean
lasts (const TachoLoad *load, const TachoEdge *edge)
{
  return is_large (edge) && edge->holds &&
         MIN (edge->before.end - edge->room.first, edge->room.end - edge->after.first) >=
             load->lasting / 3;
}

static void
add_lasting (const TachoSteps *self, const TachoLoad *load, const GArray *edges, GArray *steps)
{
  for (guint i = 0; i < edges->len; i++)
    if (lasts (load, EDGE (edges, i)))
      {
        TachoStep step = make_step (load, self->left_out, EDGE (edges, i));

        g_array_append_val (steps, step);
      }
}

TachoSteps *
tacho_steps_find (const TachoLoad *load)
{
  TachoSteps *self = g_new (TachoSteps, 1);
  g_autoptr (GArray) edges = NULL;
  g_autoptr (GArray) faint = g_array_new (FALSE, FALSE, sizeof (TachoEdge));

  self->lasting = g_array_new (FALSE, FALSE, sizeof (TachoStep));
  self->passing = g_array_new (FALSE, FALSE, sizeof (TachoStep));
  self->faint = g_array_new (FALSE, FALSE, sizeof (TachoStep));
  self->left_out = g_new0 (guint8, load->n_bins);
  tacho_spikes_mark (load, self->left_out);
  for (guint round = 1;; round++)
    {
      g_clear_pointer (&edges, g_array_unref);
      g_array_set_size (faint, 0);
      edges = tacho_edges_find (load, self->left_out, faint);
      if (round == MAX_ROUNDS ||
          (!leave_out_passing (self, load, edges) && !leave_out_between_near (self, load, edges)))
        break;
    }
  add_lasting (self, load, edges, self->lasting);
  add_lasting (self, load, faint, self->faint);
  return self;
}

void
tacho_steps_free (TachoSteps *self)
{
  g_array_unref (self->lasting);
  g_array_unref (self->passing);
  g_array_unref (self->faint);
  g_free (self->left_out);
  g_free (self);
}
