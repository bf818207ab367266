/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A profile or a diff in the shape that flame graphs draw: one tree in preorder, with the heading
 * and the notices that go with it. */
#pragma once

#include "report/diff.h"
#include "report/formats/flame-tree.h"

/* The page knows these by number. */
typedef enum
{
  TACHO_FLAME_NATIVE,
  TACHO_FLAME_INLINED, /* of a function: it is never called */
  TACHO_FLAME_KERNEL,
  TACHO_FLAME_JIT,
  TACHO_FLAME_UNKNOWN,
  TACHO_FLAME_TRUNCATED,
  TACHO_FLAME_PROCESS,
  TACHO_FLAME_LANGUAGE, /* and one more for each other, in the order of TachoCode */
} TachoFlameKind;

typedef struct
{
  const char *name;
  const char *path;
  const char *source;
  TachoFlameKind kind;
} TachoFlameFunction;

typedef struct
{
  guint32 bin; /* in a diff, the side */
  guint32 task;
  guint32 node;
  TachoId stack; /* one that ends in the node; 0 in a diff */
  TachoAmount amount;
} TachoFlameRow;

typedef struct
{
  const TachoProfile *profile; /* of a diff, the later one */
  const TachoDiff *diff;       /* or NULL */
  GArray *functions;           /* of TachoFlameFunction */
  guint32 n_processes;         /* the functions from 1 on; those of the profile follow */
  TachoFlameNode *nodes;       /* in a profile, the root's children are the names of processes */
  guint32 n_nodes;
  guint32 *origins; /* in a diff, the TachoDiffNode of each node */
  GArray *rows;     /* of TachoFlameRow, by bin; their tasks are those of the profile */
  char *title;
  GPtrArray *facts;   /* short phrases for the heading */
  GPtrArray *notices; /* sentences */
} TachoFlame;

/* The argument must outlive the result. */
TachoFlame *tacho_flame_new (const TachoProfile *profile);
TachoFlame *tacho_flame_new_for_diff (const TachoDiff *diff);
void tacho_flame_free (TachoFlame *self);

/* Its stacks are the profile's recorded_stacks, if it has them. With @by_line, the calls from
 * different lines of a function are different nodes. */
TachoFlame *tacho_flame_new_recorded (const TachoProfile *profile, gboolean by_line);

/* For another tree of the same profile: the label that gives a frame its place in `functions`. */
TachoFrameLabel tacho_flame_label_function;

/* Brings `functions` up to date with such a tree. */
void tacho_flame_meet_tree (TachoFlame *self, const TachoFlameNode *nodes, guint32 n_nodes);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoFlame, tacho_flame_free)
