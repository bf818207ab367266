/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sorts the rows of a flame for the page. A day has ten million, which is too many for qsort. */
#pragma once

#include "report/formats/flame.h"

/* Sorts @rows (of TachoFlameRow) by task and node within each bin, and joins those that are alike.
 */
void tacho_html_sort_rows (GArray *rows);
