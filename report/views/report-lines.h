/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `tacho report --by line`: the hottest source lines of all functions. */
#pragma once

#include "report/output/grid.h"
#include "report/output/json.h"
#include "report/output/output.h"
#include "report/tree.h"

/* @lines are those of tacho_lines_rank. */
TachoGrid *tacho_report_list_lines (const TachoTree *tree, const GArray *lines, int max_rows);

/* The members "by" and "lines". */
void tacho_report_add_lines (TachoJson *json, const TachoTree *tree, guint max_rows,
                             TachoOutput *out);
