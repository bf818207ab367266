/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Says which languages' functions are missing from a profile. A recording notes that too, but for
 * all that it sampled, and a user's history has no notes. */
#pragma once

#include "report/profile.h"

/* Removes from @notes those about runtimes that the filter left out, and adds one for each
 * interpreter whose missing functions stand for at least @least_share of the profile. */
void tacho_runtime_warnings_update (const TachoProfile *profile, double least_share,
                                    GPtrArray *notes);
