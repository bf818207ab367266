/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The call tree of a profile, over all tasks, and each function's self and total amounts. */
#pragma once

#include "report/profile.h"

/* Node 0 is the root and has no function; as a link, 0 means none. A parent comes before its
 * children in the array, and siblings are linked from the heaviest down. */
typedef struct
{
  guint32 parent;
  guint32 first_child;
  guint32 next_sibling;
  guint32 function; /* see tacho_frames_get_function */
  guint32 marks;    /* an inlined copy and a real call are different nodes */
  TachoAmount self;
  TachoAmount total;
} TachoNode;

typedef struct
{
  TachoAmount self;
  TachoAmount total;  /* a sample counts once, however often it recurses */
  TachoAmount waited; /* of the waits in which it is the program's own innermost function */
  gboolean called;    /* somewhere it is not inlined */
} TachoCost;

/* Read-only. */
typedef struct
{
  const TachoProfile *profile;
  TachoNode *nodes;
  guint32 n_nodes;
  guint32 *roots;      /* as for tacho_walk */
  guint32 *row_leaves; /* the innermost function of each row; of a wait, the program's own */
  TachoCost *costs;    /* by function */
  guint32 n_costs;
} TachoTree;

TachoTree *tacho_tree_new (const TachoProfile *profile);

/* Nodes below @least_share are left out, except for the root's children. The costs are always
 * complete. Folded text does not say whether a line starts with a thread's name or with a function,
 * so views that show no tasks set @names_are_frames for it. */
TachoTree *tacho_tree_new_full (const TachoProfile *profile, gboolean names_are_frames,
                                double least_share);

/* The paths that lead to the functions for which @chosen, indexed by function, is set: the root's
 * children are those functions, theirs the callers, and so on. It has only nodes. */
TachoTree *tacho_tree_new_callers (const TachoTree *tree, const gboolean *chosen);

/* Likewise the paths that lead on from the outermost calls of those functions. */
TachoTree *tacho_tree_new_callees (const TachoTree *tree, const gboolean *chosen);

void tacho_tree_free (TachoTree *self);

/* Of guint32: the functions that have samples, by falling self and then total weight. */
GArray *tacho_tree_rank (const TachoTree *self);

/* The total of each class of functions, in which a sample counts once. @classes gives each
 * function a number below @n_classes. Free with g_free. */
TachoAmount *tacho_tree_total_classes (const TachoTree *self, const guint32 *classes,
                                       guint32 n_classes);

/* The next node in depth-first order, or 0 at the end; it skips the children of @node unless
 * @descend. @depth follows along. Trees can be too deep for recursion. */
guint32 tacho_tree_step (const TachoTree *self, guint32 node, gboolean descend, guint *depth);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoTree, tacho_tree_free)
