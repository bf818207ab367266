/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/changes/causes.h"

#include "report/changes/steps.h"

#include <math.h>

/* Twice the log-likelihood, so 3.5 standard errors. More is needed where many functions are tried.
 */
#define LEAST_EVIDENCE 12

/* In standard errors: how clearly a function must show that had all of the change to itself. */
#define LEAST_POWER 6

/* A culprit changed by this much more than the rest, and has this part of the whole change. */
#define LEAST_FACTOR 1.15
#define LEAST_PART 0.15

/* A caller and its callee that have about the same evidence tell the same thing. */
#define ALIKE 0.9

#define IDLE_PART 0.05

/* A function is the program's work, and no part of it, if it has this much of the time and no one
 * place in it has as much of that. */
#define MOST 0.7

typedef struct
{
  double cpus[2];
} Pair;

/* Of a function, within the nodes that are still in play. */
typedef struct
{
  Pair total;
  double largest_self; /* of a node in or below it, before */
  guint32 heaviest;    /* its node with the largest total */
  double evidence;
} Function;

typedef struct
{
  const TachoDiff *diff;
  double change; /* of the whole, or its opposite: the way in which culprits are sought */
  gboolean has_new_build;
  guint8 *is_out;
  Pair *totals; /* by node */
  Function *functions;
} Search;

static double
add_sides (Pair pair)
{
  return pair.cpus[0] + pair.cpus[1];
}

/* The next node in depth-first order. @open counts how often each function is on the path. */
static guint32
step (const TachoDiffNode *nodes, guint32 id, guint32 *open)
{
  if (nodes[id].first_child != 0)
    return nodes[id].first_child;
  for (; id != 0; id = nodes[id].parent)
    {
      open[nodes[id].entry.function]--;
      if (nodes[id].next_sibling != 0)
        return nodes[id].next_sibling;
    }
  return 0;
}

static void
add_up (Search *self)
{
  const TachoDiffNode *nodes = self->diff->nodes;
  g_autofree double *largest = g_new0 (double, self->diff->n_nodes);
  g_autofree guint32 *open = g_new0 (guint32, self->diff->n_functions);

  memset (self->totals, 0, self->diff->n_nodes * sizeof *self->totals);
  memset (self->functions, 0, self->diff->n_functions * sizeof *self->functions);
  for (guint32 id = self->diff->n_nodes; id-- > 0;)
    {
      for (guint side = 0; side < 2; side++)
        {
          self->totals[id].cpus[side] += self->is_out[id] ? 0 : nodes[id].entry.self.value[side];
          self->totals[nodes[id].parent].cpus[side] += id != 0 ? self->totals[id].cpus[side] : 0;
        }
      largest[id] = MAX (largest[id], self->is_out[id] ? 0 : nodes[id].entry.self.value[0]);
      largest[nodes[id].parent] = MAX (largest[nodes[id].parent], largest[id]);
    }
  for (guint32 id = step (nodes, 0, open); id != 0; id = step (nodes, id, open))
    if (open[nodes[id].entry.function]++ == 0)
      {
        Function *function = &self->functions[nodes[id].entry.function];

        function->total.cpus[0] += self->totals[id].cpus[0];
        function->total.cpus[1] += self->totals[id].cpus[1];
        function->largest_self = MAX (function->largest_self, largest[id]);
        if (function->heaviest == 0 ||
            add_sides (self->totals[id]) > add_sides (self->totals[function->heaviest]))
          function->heaviest = id;
      }
}

static double
x_log_x (double count)
{
  return count > 0 ? count * log (count) : 0;
}

/* How well being in a function tells the samples before from those after: the G-test. It is 0 for
 * one that went against the whole change, or has too little of it. */
static double
weigh_evidence (const Search *self, Pair own)
{
  const Pair all = self->totals[0],
             rest = { { all.cpus[0] - own.cpus[0], all.cpus[1] - own.cpus[1] } };
  const guint high = self->change > 0;
  double in = 0, out = 0, sum = 0;

  if (own.cpus[high] * rest.cpus[!high] <= LEAST_FACTOR * own.cpus[!high] * rest.cpus[high] ||
      own.cpus[high] - own.cpus[!high] < LEAST_PART * fabs (self->change))
    return 0;
  for (guint side = 0; side < 2; side++)
    {
      double n_in = own.cpus[side] / self->diff->steps[side];
      double n_out = rest.cpus[side] / self->diff->steps[side];

      sum += x_log_x (n_in) + x_log_x (n_out) - x_log_x (n_in + n_out);
      in += n_in;
      out += n_out;
    }
  return 2 * (sum - x_log_x (in) - x_log_x (out) + x_log_x (in + out));
}

static Function *
get_function (const Search *self, guint32 node)
{
  return &self->functions[self->diff->nodes[node].entry.function];
}

/* Of a chain of calls that tell the same, the innermost in the file where the chain starts: that
 * passes over wrappers, and stops short of the C library. */
static guint32
choose_in_chain (const Search *self, guint32 node, double least_evidence)
{
  const TachoDiffNode *nodes = self->diff->nodes;
  guint32 chosen;

  while (nodes[node].parent != 0 &&
         get_function (self, nodes[node].parent)->evidence >= least_evidence)
    node = nodes[node].parent;
  for (chosen = node; node != 0;)
    {
      if (g_str_equal (nodes[node].entry.path, nodes[chosen].entry.path) &&
          !(nodes[node].entry.marks & (TACHO_MARK_INLINED | TACHO_MARK_UNKNOWN)))
        chosen = node;
      for (node = nodes[node].first_child;
           node != 0 && get_function (self, node)->evidence < least_evidence;)
        node = nodes[node].next_sibling;
    }
  return chosen;
}

/* Returns a node of the function that accounts best for the change, or 0. */
static guint32
find_suspect (Search *self)
{
  const double least = LEAST_EVIDENCE + 2 * log (self->diff->n_functions);
  const Function *best = NULL;

  for (Function *function = self->functions; function < self->functions + self->diff->n_functions;
       function++)
    {
      function->evidence = weigh_evidence (self, function->total);
      if (function->evidence >= least && (best == NULL || function->evidence > best->evidence))
        best = function;
    }
  return best != NULL ? choose_in_chain (self, best->heaviest, ALIKE * best->evidence) : 0;
}

/* Takes out the samples that are inside @function, or those that are not. */
static void
take_out (Search *self, guint32 function, gboolean inside)
{
  const TachoDiffNode *nodes = self->diff->nodes;
  g_autofree guint8 *is_inside = g_malloc0 (self->diff->n_nodes);

  for (guint32 id = 0; id < self->diff->n_nodes; id++)
    {
      is_inside[id] =
          id != 0 && (is_inside[nodes[id].parent] || nodes[id].entry.function == function);
      self->is_out[id] |= is_inside[id] == inside;
    }
  add_up (self);
}

static void
add_culprit (TachoCause *cause, const TachoDiffEntry *entry, const double *cpus)
{
  cause->culprits[cause->n_culprits++] = (TachoCulprit){
    g_strdup (entry->name), g_strdup (entry->library), entry->marks, { cpus[0], cpus[1] }
  };
}

static void
find_culprits (TachoCause *cause, Search *self)
{
  guint32 node;

  add_up (self);
  for (guint round = 0;
       round < 2 * TACHO_MOST_CULPRITS && cause->n_culprits < TACHO_MOST_CULPRITS &&
       (node = find_suspect (self)) != 0;
       round++)
    {
      const Function *function = get_function (self, node);

      /* With more requests, their handler grows against timers and other fixed costs. */
      gboolean is_the_work = !self->has_new_build && function->total.cpus[1] > 0 &&
                             function->total.cpus[0] >= MOST * self->totals[0].cpus[0] &&
                             function->largest_self < MOST * function->total.cpus[0];

      if (!is_the_work)
        add_culprit (cause, &self->diff->nodes[node].entry, function->total.cpus);
      else if (cause->work == NULL)
        cause->work = g_strdup (self->diff->nodes[node].entry.name);
      take_out (self, self->diff->nodes[node].entry.function, !is_the_work);
    }
}

static gboolean
has_load_changed (const Search *self)
{
  const double *rest = self->totals[0].cpus, *steps = self->diff->steps;
  double change = rest[1] - rest[0];

  return fabs (change / self->change) > LEAST_PART &&
         fabs (change) >
             MAX (TACHO_LEAST_CHANGE * MIN (rest[0], rest[1]),
                  TACHO_SIGNIFICANT_ERRORS * sqrt (rest[0] * steps[0] + rest[1] * steps[1]));
}

static TachoCause
search_one_way (const TachoDiff *diff, double change, gboolean has_new_build)
{
  g_autofree guint8 *is_out = g_malloc0 (diff->n_nodes);
  g_autofree Pair *totals = g_new (Pair, diff->n_nodes);
  g_autofree Function *functions = g_new (Function, diff->n_functions + 1);
  Search search = { diff, change, has_new_build, is_out, totals, functions };
  TachoCause cause = { .load = 1 };

  find_culprits (&cause, &search);
  if (totals[0].cpus[0] > 0)
    cause.load = totals[0].cpus[1] / totals[0].cpus[0];
  if (cause.n_culprits > 0)
    cause.kind = has_load_changed (&search) ? TACHO_CAUSE_BOTH : TACHO_CAUSE_PROFILE;
  return cause;
}

/* How much of the time before the step the culprits had. */
static double
add_up_culprits (const TachoCause *cause)
{
  double sum = 0;

  for (guint i = 0; i < cause->n_culprits; i++)
    sum += cause->culprits[i].cpus[0];
  return sum;
}

TachoCause
tacho_cause_find (const TachoDiff *diff, gboolean has_new_build)
{
  const double *whole = diff->nodes[0].entry.total.value, change = whole[1] - whole[0];
  TachoCause cause = { .load = 1 }, other;

  if (MIN (whole[0], whole[1]) < MIN (IDLE_PART * MAX (whole[0], whole[1]), TACHO_LEAST_CPUS))
    {
      cause.kind = change > 0 ? TACHO_CAUSE_START : TACHO_CAUSE_STOP;
      if (diff->n_functions > 0)
        add_culprit (&cause, &diff->functions[0], diff->functions[0].self.value);
      return cause;
    }
  cause = search_one_way (diff, change, has_new_build);
  if (cause.n_culprits == 0 &&
      fabs (change) / MAX (whole[0], whole[1]) <
          LEAST_POWER * sqrt (diff->steps[0] / whole[0] + diff->steps[1] / whole[1]))
    cause.kind = TACHO_CAUSE_UNKNOWN;
  if (cause.kind != TACHO_CAUSE_BOTH || 2 * add_up_culprits (&cause) < whole[0])
    return cause;

  /* If one function became costlier while the load fell, all the others look cheaper. */
  other = search_one_way (diff, -change, has_new_build);
  if (other.n_culprits == 0 || add_up_culprits (&other) >= add_up_culprits (&cause))
    {
      tacho_cause_clear (&other);
      return cause;
    }
  tacho_cause_clear (&cause);
  return other;
}

void
tacho_cause_clear (TachoCause *self)
{
  for (guint i = 0; i < self->n_culprits; i++)
    {
      g_free (self->culprits[i].name);
      g_free (self->culprits[i].library);
    }
  g_clear_pointer (&self->work, g_free);
  self->n_culprits = 0;
}

const char *
tacho_cause_get_key (const TachoCause *self)
{
  static const char *const keys[] = { "load", "profile", "both", "start", "stop", "unknown" };

  return keys[self->kind];
}

/* "8 times", "2.5 times", "20% more" or "75% less". */
static void
append_factor (GString *text, double factor, const char *times, const char *more, const char *less)
{
  if (factor >= 1.95)
    g_string_append_printf (text, "%.*f times %s", factor < 9.5 && lround (10 * factor) % 10 != 0,
                            factor, times);
  else
    g_string_append_printf (text, "%.0f%% %s", 100 * fabs (factor - 1), factor > 1 ? more : less);
}

static void
append_culprit (GString *text, const TachoCulprit *culprit, double load)
{
  const double before = culprit->cpus[0] * load, after = culprit->cpus[1];

  g_string_append_printf (text, "%s ", culprit->name);
  if (MIN (before, after) < MAX (before, after) / 200)
    g_string_append (text, after > before ? "is new" : "is gone");
  else
    append_factor (text, after / before, "as costly", "costlier", "cheaper");
}

char *
tacho_cause_describe (const TachoCause *self)
{
  GString *text = g_string_new (NULL);

  if (self->kind == TACHO_CAUSE_UNKNOWN)
    g_string_append (text, "too few samples to tell more load from another profile");
  else if (self->kind == TACHO_CAUSE_STOP)
    g_string_append (text, "stopped or went idle");
  else if (self->kind == TACHO_CAUSE_START)
    g_string_append_printf (text, "started or became busy%s%s",
                            self->n_culprits > 0 ? ", hottest in " : "",
                            self->n_culprits > 0 ? self->culprits[0].name : "");
  else
    {
      for (guint i = 0; i < self->n_culprits; i++)
        {
          g_string_append (text, i > 0 ? ", " : "");
          append_culprit (text, &self->culprits[i],
                          self->kind == TACHO_CAUSE_BOTH ? self->load : 1);
        }
      if (self->kind != TACHO_CAUSE_PROFILE)
        {
          g_string_append (text, self->kind == TACHO_CAUSE_BOTH ? ", on top of " : "");
          append_factor (text, self->load, "the load", "more load", "less load");
          if (self->work != NULL)
            g_string_append_printf (text, " in %s", self->work);
          g_string_append (text, self->kind == TACHO_CAUSE_LOAD ? ", with the same profile" : "");
        }
    }
  return g_string_free (text, FALSE);
}
