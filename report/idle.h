/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tells a thread that waits for work from one whose work is held up, by the names in its stack. */
#pragma once

#include "capture/dict.h"

typedef struct TachoIdle TachoIdle;

/* @dict is borrowed. */
TachoIdle *tacho_idle_new (const TachoDict *dict);
void tacho_idle_free (TachoIdle *self);

/* @stack is the wait's as it was recorded, since --frames may hide the frames that decide.
 * For a row of a profile, use tacho_profile_is_idle. */
gboolean tacho_idle_test (TachoIdle *self, TachoState state, TachoId stack);
