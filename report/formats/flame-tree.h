/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Makes one tree in preorder of many stacks. Most stacks of a large profile end in a chain that no
 * other shares, and such a chain is appended without a search. */
#pragma once

#include "report/frames.h"

/* Node 0 is the root. */
typedef struct
{
  guint32 parent;
  guint32 function : 30;
  guint32 inlined : 1;
  guint32 truncated : 1; /* it is "[truncated]" or below that */
} TachoFlameNode;

/* Gives the `function` of a frame's node. Frames that get the same one share their nodes. */
typedef guint32 TachoFrameLabel (const TachoFrames *frames, guint32 frame, gpointer data);

typedef struct TachoFlameTree TachoFlameTree;

TachoFlameTree *tacho_flame_tree_new (const TachoDict *dict, TachoFrames *frames,
                                      TachoFrameLabel *label, gpointer data);

/* The stacks that follow stand below a child of the root that has the function @root, and if
 * @truncated below "[truncated]" as well. Each such pair may be entered only once. */
void tacho_flame_tree_enter (TachoFlameTree *self, guint32 root, gboolean truncated);

/* For a stack that will be added a little later. */
void tacho_flame_tree_prefetch (const TachoFlameTree *self, TachoId stack);

/* Returns a ticket for the node in which the stack ends. */
guint32 tacho_flame_tree_add (TachoFlameTree *self, TachoId stack);

/* Frees @self and returns the nodes. @places gets the node of each ticket. Free both with g_free.
 */
TachoFlameNode *tacho_flame_tree_finish (TachoFlameTree *self, guint32 *n_nodes, guint32 **places);
