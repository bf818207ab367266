/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The views of `tacho report`, as text and as JSON. */
#pragma once

#include "report/groups.h"
#include "report/output/grid.h"
#include "report/output/output.h"

/* One of four: a table with the hot path, a tree of calls, a tree of callers, or wakers. */
typedef struct
{
  const TachoTree *tree;
  TachoGrouping grouping; /* of the table */
  gboolean by_line;       /* then the grouping is by function, and the table is of their lines */
  const TachoTree *paths; /* the tree to draw in its place, or NULL */
  gboolean shows_callers; /* the paths lead upwards */
  const GPtrArray *waits; /* of TachoWaitSite, to stand before the table; or NULL */
  gboolean shows_wakers;  /* of those waits, and nothing else */
  int limit;              /* rows; 0 for what fits the screen, or TACHO_UNLIMITED */
  double min_share;       /* of the nodes to draw */
} TachoReport;

void tacho_write_report_text (const TachoReport *report, const TachoLayout *layout,
                              TachoOutput *out);
void tacho_write_report_json (const TachoReport *report, TachoOutput *out);

/* As tacho_tree_rank, but without the frames of states: a table has a column for time waited. */
GArray *tacho_report_rank_functions (const TachoTree *tree);

/* The table of @functions or of @groups. */
TachoGrid *tacho_report_list_functions (const TachoTree *tree, const GArray *functions,
                                        int max_rows);
TachoGrid *tacho_report_list_groups (const TachoTree *tree, TachoGrouping grouping,
                                     const GArray *groups, int max_rows);

/* The next node of the paths to show after @node, which is 0 at both ends. */
guint32 tacho_report_next_node (const TachoReport *report, guint32 node, guint *depth);

/* The marks to show for a function as a whole. */
guint32 tacho_report_get_marks (const TachoTree *tree, guint32 function);
