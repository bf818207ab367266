/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A profile's samples by process, unit and so on. */
#pragma once

#include "report/tree.h"

/* A process may have forked before its whole name was known, so a tree goes by the kernel's part.
 */
#define TACHO_TREE_NAME_LENGTH 15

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
  TACHO_BY_COMMAND,
  TACHO_BY_TREE, /* processes, each with its descendants in its total */
  TACHO_BY_USER,
  TACHO_BY_CGROUP,
  TACHO_BY_POD,
  TACHO_N_GROUPINGS,
} TachoGrouping;

typedef struct
{
  char *name;
  gint32 pid; /* or 0, where that is no part of the grouping */
  gint32 tid;
  TachoAmount self;
  TachoAmount total; /* differs only for a library, with what it calls, and in a tree */
  guint32 hottest;   /* the function with the most self weight and time waited, or 0 */

  /* Only for a command. */
  gint32 busiest_pid;
  guint n_processes;

  /* Only in a tree. */
  guint depth;
  gint32 parent_pid; /* 0 at a root */
  guint rank;        /* by total, from 0; a parent's is lower than its children's */
} TachoGroup;

const char *tacho_grouping_get_name (TachoGrouping grouping);
gboolean tacho_grouping_parse (const char *text, TachoGrouping *grouping, GError **error);

/* Whether its groups have a pid, and so mean nothing in another recording. */
gboolean tacho_grouping_has_ids (TachoGrouping grouping);

/* What a profile may leave out if it is only to be grouped so. */
TachoProfileFlags tacho_grouping_get_flags (TachoGrouping grouping);

/* Of TachoGroup, heaviest first; in a tree, each is followed by its descendants. Not for
 * TACHO_BY_FUNCTION, which is tacho_tree_rank. */
GArray *tacho_groups_collect (const TachoTree *tree, TachoGrouping grouping);

/* Whether @group, which is at @index of those collected, is among the @count heaviest. */
static inline gboolean
tacho_group_is_among (const TachoGroup *group, TachoGrouping grouping, guint index, guint count)
{
  return (grouping == TACHO_BY_TREE ? group->rank : index) < count;
}

/* The name of the group that a task is in, for the groupings of tasks. */
char *tacho_grouping_name_task (TachoGrouping grouping, const TachoDict *dict,
                                const TachoTask *task);
