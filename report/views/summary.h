/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What every view says about its profile besides the result itself. */
#pragma once

#include "report/output/json.h"
#include "report/output/terminal-text.h"
#include "report/profile.h"

/* "4812 samples, 4.82 s of CPU in 4.9 s", and when. */
char *tacho_summary_describe (const TachoProfile *profile);

/* Three lines: the title, the amounts, and the lost and truncated samples. */
void tacho_summary_append_heading (GString *out, const TachoLayout *layout,
                                   const TachoProfile *profile);

/* Appends @notes after @label, as many as fit in @max_lines, but always the first. Returns the
 * number of lines. */
int tacho_summary_append_notes (GString *out, const TachoLayout *layout, const char *label,
                                const GPtrArray *notes, int max_lines);

/* The members from "title" to "gaps" that docs/reference/json.md lists. */
void tacho_summary_add_json (TachoJson *json, const TachoProfile *profile);

void tacho_summary_add_notes (TachoJson *json, const char *key, const GPtrArray *notes);

/* The first of these with "warnings". */
void tacho_summary_add_json_with_warnings (TachoJson *json, const TachoProfile *profile);

/* An object with "samples", "weight" and "share". */
void tacho_summary_add_amount (TachoJson *json, const char *key, const TachoProfile *profile,
                               TachoAmount amount);

/* Two such objects, "self" and "total". */
void tacho_summary_add_costs (TachoJson *json, const TachoProfile *profile, TachoAmount self,
                              TachoAmount total);

/* The members "name", "library", "kernel", "jit" and "inlined". */
void tacho_summary_add_function (TachoJson *json, const char *name, const char *library,
                                 guint32 marks);
