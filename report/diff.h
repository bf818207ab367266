/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What changed between two profiles. Functions are matched by name, so that two builds compare
 * wherever they were installed. In every pair, [0] is before and [1] after. */
#pragma once

#include "report/tree.h"

/* A profile has hundreds of functions, so the usual two standard errors would flag a dozen of
 * them in two runs of the same program. */
#define TACHO_SIGNIFICANT_ERRORS 3.5

typedef struct
{
  TachoAmount amount[2];
  double value[2];      /* normalised: a share from 0 to 1, or the weight itself if absolute */
  gboolean significant; /* sampling noise does not explain the difference */
} TachoChange;

typedef struct
{
  const char *name;
  const char *library;
  guint32 marks;
  TachoChange self;
  TachoChange total;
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
  gboolean absolute;
  TachoDiffEntry *functions; /* by the falling size of the change in self */
  guint32 n_functions;
  TachoDiffNode *nodes; /* the union of both call trees */
  guint32 n_nodes;
} TachoDiff;

/* The profiles must outlive the diff, and need not share a dictionary. */
TachoDiff *tacho_diff_new (const TachoProfile *before, const TachoProfile *after,
                           gboolean absolute);
void tacho_diff_free (TachoDiff *self);

static inline double
tacho_change_get_delta (const TachoChange *change)
{
  return change->value[1] - change->value[0];
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoDiff, tacho_diff_free)
