/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What `tacho history` shows below its table: each group's own load, and the new builds. */
#pragma once

#include "report/output/json.h"
#include "report/output/terminal-text.h"
#include "report/timeline.h"

/* @heading names a group, as "unit" does. */
void tacho_history_append_series (GString *out, const TachoLayout *layout,
                                  const TachoTimeline *timeline, const char *heading);
void tacho_history_append_builds (GString *out, const TachoLayout *layout,
                                  const TachoTimeline *timeline);

/* The members "series" and "builds". */
void tacho_history_add_series_json (TachoJson *json, const TachoTimeline *timeline);
