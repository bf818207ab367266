/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Why a profile has no samples or few, or why they explain little of the time that passed. */
#pragma once

#include "report/profile.h"

/* For a profile without samples. @recorded are the inputs' own notes, which may give the cause. */
void tacho_scarcity_explain_none (const TachoProfile *profile, const GPtrArray *recorded,
                                  GPtrArray *notes);

/* For any other. @notes hold the inputs' own already. */
void tacho_scarcity_check (const TachoProfile *profile, GPtrArray *notes);
