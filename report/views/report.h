/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The views of `tacho report`, as text and as JSON. */
#pragma once

#include "report/groups.h"
#include "report/output/grid.h"
#include "report/output/output.h"

/* One of three: a table with the hot path, a call tree, or a tree of callers. */
typedef struct
{
  const TachoTree *tree;
  TachoGrouping grouping; /* of the table */
  const TachoTree *paths; /* the tree to draw in its place, or NULL */
  int limit;              /* rows; 0 for what fits the screen, or TACHO_UNLIMITED */
  double min_share;       /* of the nodes to draw */
} TachoReport;

void tacho_write_report_text (const TachoReport *report, const TachoLayout *layout,
                              TachoOutput *out);
void tacho_write_report_json (const TachoReport *report, TachoOutput *out);

/* The table of @functions, from tacho_tree_rank, or of @groups. */
TachoGrid *tacho_report_list_functions (const TachoTree *tree, const GArray *functions,
                                        int max_rows);
TachoGrid *tacho_report_list_groups (const TachoTree *tree, TachoGrouping grouping,
                                     const GArray *groups, int max_rows);

/* The next node of the paths to show after @node, which is 0 at both ends. */
guint32 tacho_report_next_node (const TachoReport *report, guint32 node, guint *depth);

/* The marks to show for a function as a whole. */
guint32 tacho_report_get_marks (const TachoTree *tree, guint32 function);
