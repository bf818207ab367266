/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Starts the workers of a target's processes before their first sample. If one runs an interpreter,
 * the BPF sampler then knows of it from the start. */
#pragma once

#include "collector/workers/pool.h"

/* Waits a moment at most. @with_maps is FALSE for a command that has yet to exec. */
void tacho_warm_up (TachoContext *context, TachoPool *pool, const gint32 *pids, guint n_pids,
                    gboolean with_maps);
