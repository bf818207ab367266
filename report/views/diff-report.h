/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What grew and shrank, as text and as JSON. @limit is as in TachoReport, and @gate may be NULL. */
#pragma once

#include "report/diff-gate.h"
#include "report/output/output.h"
#include "report/output/terminal-text.h"

void tacho_write_diff_text (const TachoDiff *diff, const TachoGate *gate, const TachoLayout *layout,
                            int limit, TachoOutput *out);
void tacho_write_diff_json (const TachoDiff *diff, const TachoGate *gate, int limit,
                            TachoOutput *out);
