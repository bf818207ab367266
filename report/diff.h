/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What changed between two profiles. In every pair, [0] is before and [1] after. */
#pragma once

#include "report/diff-files.h"
#include "report/diff-measure.h"
#include "report/groups.h"

/* A profile has hundreds of functions, so the usual two standard errors would flag a dozen of
 * them in two runs of the same program. */
#define TACHO_SIGNIFICANT_ERRORS 3.5

typedef struct
{
  TachoAmount amount[2];
  double value[2];      /* in the diff's measure */
  gboolean significant; /* noise does not explain the difference */
  float scatter;        /* the root of the summed squares by which runs differ from their side */
} TachoChange;

typedef struct
{
  guint32 function; /* a number that a function and all of its nodes share */
  const char *name;
  const char *path;    /* on the later side, if it is there; "" if it stands for several files */
  const char *library; /* the last part of the path, or "old -> new" if the two sides differ */
  guint32 marks;
  TachoChange self;
  TachoChange total;
  TachoChange waited; /* of a function and not of a node; see TachoCost */
} TachoDiffEntry;

/* Linked like a TachoNode, but with siblings in no stated order. */
typedef struct
{
  guint32 parent;
  guint32 first_child;
  guint32 next_sibling;
  TachoDiffEntry entry;
} TachoDiffNode;

/* Read-only. */
typedef struct
{
  const TachoProfile *profiles[2];
  TachoMeasure measure;
  TachoGrouping grouping; /* unless it is by function, @functions are groups, and @nodes the root */
  double divisors[2];     /* a weight divided by that of its side is a value */
  double steps[2];        /* what one sample adds to a value, or 0 if there is none */
  double runs_factor;     /* a significant difference is more than its scatter times this */
  TachoDiffEntry *functions; /* by the falling size of the change in self */
  guint32 n_functions;
  TachoDiffNode *nodes; /* the union of both call trees */
  guint32 n_nodes;
  GStringChunk *labels;
} TachoDiff;

/* The profiles must outlive the diff, and need not share a dictionary. */
TachoDiff *tacho_diff_new (const TachoProfile *before, const TachoProfile *after,
                           TachoMeasure measure, TachoPairing pairing);
TachoDiff *tacho_diff_new_by (const TachoProfile *before, const TachoProfile *after,
                              TachoMeasure measure, TachoGrouping grouping);
void tacho_diff_free (TachoDiff *self);

/* What is compared and how the whole changed, such as "CPU time: 1 s before, 2 s after". */
char *tacho_diff_describe (const TachoDiff *self);

/* A warning that shares hide a change of the whole, or NULL. */
char *tacho_diff_dup_caution (const TachoDiff *self);

static inline gboolean
tacho_diff_has_runs (const TachoDiff *self)
{
  return self->profiles[0]->n_runs + self->profiles[1]->n_runs > 2;
}

static inline double
tacho_change_get_delta (const TachoChange *change)
{
  return change->value[1] - change->value[0];
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoDiff, tacho_diff_free)
