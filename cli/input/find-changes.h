/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Seeks lasting changes in an input, for `tacho changes` and for the page. */
#pragma once

#include "cli/input/input.h"
#include "report/changes/changes.h"

/* Before the input is opened. */
void tacho_input_prepare_changes (TachoInput *self);

/* Fetches other days too, if the input is the daemon's history. It must outlive the result, as
 * must @profile, which is its profile or NULL. */
TachoChanges *tacho_input_find_changes (TachoInput *self, TachoProfile *profile, GError **error);
