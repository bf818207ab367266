/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Settles which unit a reader's --unit means, by the rule of `tacho record --unit`: the system's
 * unit of that name, else that of the one user who has such a unit. Each function replaces the
 * plain names in the filter that it can settle. */
#pragma once

#include "capture/merge.h"
#include "report/filter.h"

/* Asks systemd. This is for what this machine recorded, since aliases differ between machines. */
void tacho_choose_local_units (TachoFilterSpec *spec);

/* Goes by the tasks of @merge, and leaves it at the start of the filter's range.
 * Fails if a name could mean the units of several users. */
gboolean tacho_choose_units (TachoFilterSpec *spec, TachoMerge *merge, GError **error);
