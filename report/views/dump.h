/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Every event that passes a filter, in time order. */
#pragma once

#include "capture/merge.h"
#include "report/filter.h"
#include "report/output/output.h"

/* As text, or as one JSON object a line. Stacks start at the leaf. */
void tacho_write_dump (TachoMerge *merge, TachoFilter *filter, gboolean json, TachoOutput *out);
