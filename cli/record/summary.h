/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What `tacho record` says of its capture. @notes are the capture's, of TachoNote. */
#pragma once

#include "cli/record/run.h"

/* Says why the recording ended before it was meant to, and returns whether it did. */
gboolean tacho_record_say_early_end (const GPtrArray *notes);

/* Says how much was saved, and what else the capture lacks. */
void tacho_record_say_summary (const TachoRecordPlan *plan, const char *path,
                               TachoCounters counters, const GPtrArray *notes);
