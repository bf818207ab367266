/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What to do about a flaw in a profile. That depends on what recorded it, with which settings, and
 * on the runtime that ran. Each function gives NULL where nothing that the user can do would help.
 */
#pragma once

#include "report/quality.h"

/* @blame is from tacho_quality_list_ends. */
char *tacho_remedy_for_end (const TachoProfile *profile, const TachoBlame *blame);

/* @blame is from tacho_quality_list_unknowns. */
char *tacho_remedy_for_unknown (const TachoProfile *profile, const TachoBlame *blame);

char *tacho_remedy_for_loss (const TachoProfile *profile, TachoLoss loss);

/* For too few samples of a target that was busy. */
char *tacho_remedy_for_few_samples (const TachoProfile *profile);

/* "TEXT; REMEDY", or only the text. Takes @remedy. */
char *tacho_remedy_join (const char *text, char *remedy);
