/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The chain of heaviest callees from the root of a call tree. */
#pragma once

#include "report/output/terminal-text.h"
#include "report/tree.h"

#define TACHO_HOT_PATH_LEAST_SHARE 0.05

/* Of guint32: its nodes, from the outermost to where the time is spent or scatters. */
GArray *tacho_hot_path_find (const TachoTree *tree);

/* Appends it in at most @max_lines, which is 1 or more. Calls that keep about the same share stand
 * on one line, after the share of the last of them. */
void tacho_hot_path_append (GString *out, const TachoLayout *layout, const TachoTree *tree,
                            int max_lines);
