/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Adds processes to their parents, and puts them in the order of a tree. */
#pragma once

#include "report/groups.h"

/* @groups holds TachoGroup, each after its parent. For each, @parents has one more than the index
 * of that, or 0. Fills in the totals and what else a tree has, and sorts depth first, with the
 * heaviest child first. */
void tacho_process_tree_arrange (GArray *groups, const guint32 *parents);
