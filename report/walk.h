/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Visits the call tree of a profile depth first, without building it. A whole tree would take
 * several times the memory of the profile, and most views need only a small part of it. */
#pragma once

#include "report/profile.h"

/* A node of the tree. An inlined copy and a real call of a function are different nodes. */
typedef struct
{
  guint32 function;
  guint32 marks;
  TachoAmount self; /* both are complete when the node is left */
  TachoAmount total;
  guint32 number; /* for the visitor's own use */
} TachoCall;

/* @path[@depth] is the current node, and @path[0] the root, which is neither entered nor left. */
typedef void TachoVisit (TachoCall *path, guint depth, gpointer data);

/* Each may be NULL. */
typedef struct
{
  TachoVisit *enter;
  TachoVisit *leave;
  void (*meet_row) (gsize row, const TachoCall *leaf, gpointer data);
} TachoVisitor;

/* @roots, unless it is NULL, gives each task a function to stand above its stacks. */
void tacho_walk (const TachoProfile *profile, const guint32 *roots, const TachoVisitor *visitor,
                 gpointer data);
