/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/changes/edges.h"

#include <math.h>

/* Long windows see through sampling noise, and short ones through a load that wanders. */
#define N_SCALES 3

/* In standard errors. A week has some thousand independent places to try. */
#define LEAST_SCORE 4.5
#define FAINT_SCORE 2.5

#define MEDIAN_OF_NORMAL 0.6745
#define LEAST_SIDE 5
#define ROUNDS 3

/* Only a series of so many windows can show what noise looks like in one. */
#define LEAST_WINDOWS 8

/* The rhythm is curved, which biases a fit whose sides differ much in length. */
#define MAX_SIDE_RATIO 3

/* Sums over points: their number, their bin `t`, their load `x`, and the squares of the
 * differences between neighbours, which give the noise whatever the level. */
typedef struct
{
  double n, t, tt, x, tx, dd;
} Sums;

typedef struct
{
  double from;
  double size;
  double error;
} Fit;

/* A point is a bin that counts. A cut lies before a point. */
typedef struct
{
  const TachoLoad *load;
  guint n_points;
  guint *bins; /* by point */
  Sums *sums;  /* of the points before each */
  guint8 *is_cut;
  guint *previous; /* by point: the nearest cut before it, or 0 */
  guint *next;     /* the nearest after it, or n_points */
  double *scores;
  guint reach[N_SCALES];
  double inflation[N_SCALES]; /* how much wider the noise is than independent bins would make it */
} Finder;

static void
finder_clear (Finder *self)
{
  g_free (self->bins);
  g_free (self->sums);
  g_free (self->is_cut);
  g_free (self->previous);
  g_free (self->next);
  g_free (self->scores);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Finder, finder_clear)

static void
add_point (Sums *sums, guint bin, double x, double previous_x)
{
  double t = bin;

  *sums = (Sums){ sums->n + 1, sums->t + t,      sums->tt + t * t,
                  sums->x + x, sums->tx + t * x, sums->dd + (x - previous_x) * (x - previous_x) };
}

static Sums
sum_between (const Finder *self, guint first, guint end)
{
  const Sums *a = &self->sums[first], *b = &self->sums[end];

  return (Sums){ b->n - a->n, b->t - a->t,   b->tt - a->tt,
                 b->x - a->x, b->tx - a->tx, b->dd - self->sums[first + 1].dd };
}

static Fit
fit_sides (const TachoLoad *load, Sums left, Sums right, double at, gboolean is_level)
{
  double spread = is_level
                      ? INFINITY
                      : left.tt - left.t * left.t / left.n + right.tt - right.t * right.t / right.n;
  double slope =
      (left.tx - left.t * left.x / left.n + right.tx - right.t * right.x / right.n) / spread;
  double distance = right.t / right.n - left.t / left.n;
  double mean = (left.x + right.x) / (left.n + right.n);
  double variance = MAX ((left.dd + right.dd) / (2 * (left.n + right.n - 2)),
                         load->quantum * MAX (mean, load->quantum));

  return (Fit){
    .from = left.x / left.n + slope * (at - left.t / left.n),
    .size = right.x / right.n - left.x / left.n - slope * distance,
    .error = sqrt (variance * (1 / left.n + 1 / right.n + distance * distance / spread)),
  };
}

/* The points that a fit at @point takes, or none if there are too few. */
static TachoBins
find_window (const Finder *self, guint point, guint reach)
{
  guint left = MIN (point - self->previous[point], reach);
  guint right = MIN (self->next[point] - point, reach);

  if (MIN (left, right) < LEAST_SIDE)
    return (TachoBins){ point, point };
  return (TachoBins){ point - MIN (left, MAX_SIDE_RATIO * right),
                      point + MIN (right, MAX_SIDE_RATIO * left) };
}

/* Leaves out the points nearest to @point: @margin, but at most a third of each side. */
static Fit
fit_at (const Finder *self, guint point, guint reach, guint margin)
{
  TachoBins window = find_window (self, point, reach);

  if (window.first == window.end)
    return (Fit){ .error = 1 };
  return fit_sides (
      self->load,
      sum_between (self, window.first, point - MIN (margin, (point - window.first) / 3)),
      sum_between (self, point + MIN (margin, (window.end - point) / 3), window.end),
      (self->bins[point - 1] + self->bins[point]) / 2.0,
      self->load->is_flat && reach > self->reach[0]);
}

static double
score_scale (const Finder *self, guint point, guint scale)
{
  Fit fit = fit_at (self, point, self->reach[scale], 0);

  return fabs (fit.size) / fit.error / self->inflation[scale];
}

static guint
find_best_scale (const Finder *self, guint point, double *score)
{
  guint best = 0;

  *score = 0;
  for (guint scale = 0; scale < N_SCALES; scale++)
    {
      double own = score_scale (self, point, scale);

      if (own > *score)
        {
          *score = own;
          best = scale;
        }
    }
  return best;
}

static void
rescore (Finder *self, guint first, guint end)
{
  for (guint point = first; point < end; point++)
    find_best_scale (self, point, &self->scores[point]);
}

static void
set_cut (Finder *self, guint point, gboolean is_cut)
{
  guint previous = self->previous[point], next = self->next[point];
  guint reach = self->reach[N_SCALES - 1];

  self->is_cut[point] = (guint8) is_cut;
  for (guint i = previous; i < point; i++)
    self->next[i] = is_cut ? point : next;
  for (guint i = point + 1; i <= next; i++)
    self->previous[i] = is_cut ? point : previous;
  rescore (self, point - MIN (point, reach), MIN (point + reach, self->n_points));
}

/* Nearly everywhere there is no edge, so the scores themselves show how wide the noise is. */
static void
calibrate (Finder *self)
{
  g_autofree double *scores = g_new (double, self->n_points);

  for (guint scale = 0; scale < N_SCALES; scale++)
    {
      guint count = 0;

      self->inflation[scale] = 1;
      if (self->reach[scale] > MAX (self->n_points / LEAST_WINDOWS, LEAST_SIDE))
        {
          self->inflation[scale] = self->inflation[scale - 1];
          continue;
        }
      for (guint point = 0; point < self->n_points; point++)
        if (!self->is_cut[point] && (scores[count] = score_scale (self, point, scale)) > 0)
          count++;
      if (count > 0)
        self->inflation[scale] = MAX (1, tacho_find_median (scores, count) / MEDIAN_OF_NORMAL);
    }
  rescore (self, 0, self->n_points);
}

static guint
find_best (const Finder *self, guint first, guint end)
{
  guint best = first;

  for (guint point = first; point < end; point++)
    if (!self->is_cut[point] && (self->is_cut[best] || self->scores[point] > self->scores[best]))
      best = point;
  return best;
}

static void
add_cuts (Finder *self)
{
  for (guint best = find_best (self, 0, self->n_points); self->scores[best] >= LEAST_SCORE;
       best = find_best (self, 0, self->n_points))
    set_cut (self, best, TRUE);
}

/* A cut was chosen while its neighbours were unknown and bent its lines. */
static void
review_cuts (Finder *self)
{
  guint slack = self->reach[0];

  for (guint point = self->next[0]; point < self->n_points; point = self->next[point])
    {
      set_cut (self, point, FALSE);
      point = find_best (self, MAX (self->previous[point] + 1, point - MIN (point, slack)),
                         MIN (self->next[point], point + slack));
      if (self->scores[point] >= LEAST_SCORE)
        set_cut (self, point, TRUE);
    }
}

/* The step that is left beside the best cubic, which can follow a steep but smooth rise. It takes
 * from a unit step its parts along the powers of time, each made orthogonal to those before it. */
static double
fit_beside_curve (const Finder *self, guint point, TachoBins window)
{
  enum
  {
    N_POWERS = 4
  };
  const guint count = window.end - window.first;
  g_autofree double *rows = g_new (double, (gsize) (N_POWERS + 1) * count);
  double squares[N_POWERS + 1] = { 0 }, along = 0;

  for (guint k = 0; k <= N_POWERS; k++)
    {
      double *row = rows + (gsize) k * count;

      for (guint i = 0; i < count; i++)
        row[i] = k == N_POWERS ? window.first + i >= point
                               : pow ((double) self->bins[window.first + i] - self->bins[point], k);
      for (guint j = 0; j < k; j++)
        {
          const double *other = rows + (gsize) j * count;
          double product = 0;

          for (guint i = 0; i < count; i++)
            product += row[i] * other[i];
          for (guint i = 0; i < count; i++)
            row[i] -= product / squares[j] * other[i];
        }
      for (guint i = 0; i < count; i++)
        squares[k] += row[i] * row[i];
    }
  for (guint i = 0; i < count; i++)
    along += rows[N_POWERS * count + i] * self->load->cpus[self->bins[window.first + i]];
  return along / squares[N_POWERS];
}

static TachoEdge
describe_cut (const Finder *self, guint point)
{
  const guint lasting = self->load->lasting;
  double score;
  guint reach = self->reach[find_best_scale (self, point, &score)];
  TachoBins window = find_window (self, point, reach);
  Fit fit = fit_at (self, point, reach, 0);
  Fit far = fit_at (self, point, 2 * lasting, lasting / 2);
  TachoBins middle = find_window (self, point, self->reach[1]);
  double near = fit_beside_curve (self, point, middle);

  /* A cubic can bend freely under a job, so there it is enough that both sides are level. */
  Fit level = fit_sides (self->load, sum_between (self, middle.first, point),
                         sum_between (self, point, middle.end), 0, TRUE);
  gboolean is_level_job = self->bins[point] - self->bins[point - 1] > lasting / 2 &&
                          fabs (level.size / fit.size - 1) < 0.25;

  return (TachoEdge){
    .before = { self->bins[window.first], self->bins[point - 1] + 1 },
    .after = { self->bins[point], self->bins[window.end - 1] + 1 },
    .room = { self->bins[self->previous[point]], self->bins[self->next[point] - 1] + 1 },
    .from = fit.from,
    .to = fit.from + fit.size,
    .score = score,
    .holds =
        far.size / fit.size + far.error * self->inflation[N_SCALES - 1] / fabs (fit.size) > 0.6,
    .is_abrupt = self->load->is_flat || is_level_job || near / fit.size > 0.55,
  };
}

static void
take_points (Finder *self, const guint8 *left_out)
{
  const TachoLoad *load = self->load;

  self->bins = g_new0 (guint, load->n_bins);
  self->sums = g_new0 (Sums, load->n_bins + 1);
  for (guint bin = 0; bin < load->n_bins; bin++)
    if (!left_out[bin])
      {
        guint point = self->n_points++;

        self->bins[point] = bin;
        self->sums[point + 1] = self->sums[point];
        add_point (&self->sums[point + 1], bin, load->cpus[bin],
                   load->cpus[self->bins[MAX (point, 1) - 1]]);
      }
  self->is_cut = g_new0 (guint8, self->n_points + 1);
  self->previous = g_new0 (guint, self->n_points + 1);
  self->next = g_new (guint, self->n_points + 1);
  self->scores = g_new0 (double, self->n_points + 1);
  for (guint point = 0; point <= self->n_points; point++)
    self->next[point] = self->n_points;
}

/* Each is described while the weaker ones do not yet narrow its windows. */
static void
find_faint (Finder *self, GArray *faint)
{
  for (guint best = find_best (self, 0, self->n_points); self->scores[best] >= FAINT_SCORE;
       best = find_best (self, 0, self->n_points))
    {
      TachoEdge edge = describe_cut (self, best);

      g_array_append_val (faint, edge);
      set_cut (self, best, TRUE);
    }
}

GArray *
tacho_edges_find (const TachoLoad *load, const guint8 *left_out, GArray *faint)
{
  const guint wanted[N_SCALES] = { load->lasting / 5, 2 * load->lasting / 3, 2 * load->lasting };
  GArray *edges = g_array_new (FALSE, FALSE, sizeof (TachoEdge));
  g_auto (Finder) self = { .load = load };

  take_points (&self, left_out);

  for (guint scale = 0; scale < N_SCALES; scale++)
    self.reach[scale] = MAX (MIN (wanted[scale], self.n_points / LEAST_WINDOWS), LEAST_SIDE);

  /* A short series has few samples, and needs all of them. */
  if (load->is_flat)
    self.reach[N_SCALES - 1] = wanted[N_SCALES - 1];

  /* Edges widen the noise that is measured until they are known, so each round finds more. */
  for (guint round = 0; round < ROUNDS; round++)
    {
      calibrate (&self);
      add_cuts (&self);
      review_cuts (&self);
    }
  for (guint point = self.next[0]; point < self.n_points; point = self.next[point])
    if (self.scores[point] > 0)
      {
        TachoEdge edge = describe_cut (&self, point);

        g_array_append_val (edges, edge);
      }
  find_faint (&self, faint);
  return edges;
}

static Sums
sum_bins (const TachoLoad *load, const guint8 *left_out, TachoBins bins)
{
  Sums sums = { 0 };

  for (guint bin = bins.first; bin < bins.end; bin++)
    if (!left_out[bin])
      add_point (&sums, bin, load->cpus[bin], load->cpus[bin]);
  return sums;
}

gboolean
tacho_edge_measure (TachoEdge *edge, const TachoLoad *load, const guint8 *left_out)
{
  Sums left = sum_bins (load, left_out, edge->before);
  Sums right = sum_bins (load, left_out, edge->after);
  Fit fit;

  if (MIN (left.n, right.n) < LEAST_SIDE)
    return FALSE;
  fit = fit_sides (load, left, right, (edge->before.end + edge->after.first) / 2.0, FALSE);
  edge->from = fit.from;
  edge->to = fit.from + fit.size;
  return TRUE;
}
