/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A user's worker that reads DWARF, for inlined frames and lines. That can take seconds, so it is
 * apart from those that unwind, and its names follow the samples that use them. */
#pragma once

#include "collector/workers/supervisor.h"

typedef struct TachoInliner TachoInliner;

TachoInliner *tacho_inliner_new (TachoContext *context);
void tacho_inliner_free (TachoInliner *self);

TachoSupervisor *tacho_inliner_get_supervisor (TachoInliner *self);

void tacho_inliner_ask (TachoInliner *self, TachoPin *pin, const TachoNameRequest *request);

/* Sends what it can, and returns whether names are still to come. */
gboolean tacho_inliner_send (TachoInliner *self);
