/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A profile's samples by process, unit and so on. */
#pragma once

#include "report/tree.h"

typedef enum
{
  TACHO_BY_FUNCTION,
  TACHO_BY_PROCESS,
  TACHO_BY_THREAD,
  TACHO_BY_COMM, /* processes of one name together */
  TACHO_BY_UNIT,
  TACHO_BY_CONTAINER,
  TACHO_BY_HOST,
  TACHO_BY_LIBRARY,
  TACHO_BY_STATE,
  TACHO_N_GROUPINGS,
} TachoGrouping;

typedef struct
{
  char *name;
  gint32 pid; /* or 0, where that is no part of the grouping */
  gint32 tid;
  TachoAmount self;
  TachoAmount total; /* differs only for a library: with what it calls */
  guint32 hottest;   /* the function with the most self weight and time waited, or 0 */
} TachoGroup;

const char *tacho_grouping_get_name (TachoGrouping grouping);
gboolean tacho_grouping_parse (const char *text, TachoGrouping *grouping, GError **error);

/* Of TachoGroup, heaviest first. Not for TACHO_BY_FUNCTION, which is tacho_tree_rank. */
GArray *tacho_groups_collect (const TachoTree *tree, TachoGrouping grouping);

/* The name of the group that a task is in, for the groupings of tasks. */
char *tacho_grouping_name_task (TachoGrouping grouping, const TachoDict *dict,
                                const TachoTask *task);
