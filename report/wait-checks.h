/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keeps CPU time from passing for wall time, where an input was recorded without waits. */
#pragma once

#include "report/profile.h"

/* Fails unless an input has waits. @option is the one that asks for them. */
gboolean tacho_require_waits (const TachoMerge *merge, const char *option, GError **error);

/* The same, if @spec asks for waits. */
gboolean tacho_require_waits_for (const TachoMerge *merge, const TachoFilterSpec *spec,
                                  GError **error);

/* Adds a warning if only some inputs of a profile of waits have any. */
void tacho_check_waits (const TachoProfile *profile, GPtrArray *notes);
