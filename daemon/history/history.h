/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The always-on recording, on a thread of its own. Any thread may call it. */
#pragma once

#include "daemon/settings.h"

typedef struct TachoHistory TachoHistory;

TachoHistory *tacho_history_new (TachoSettings *settings);
void tacho_history_free (TachoHistory *self);

/* Blocks until sampling is on, or has failed for now. Fails only if it gets no thread. */
gboolean tacho_history_start (TachoHistory *self, GError **error);

/* The first asks it to complete its segment and end, and the second waits for that. */
void tacho_history_stop (TachoHistory *self);
void tacho_history_join (TachoHistory *self);

void tacho_history_set_settings (TachoHistory *self, TachoSettings *settings);

/* Whether samples have been drawn through from the CPUs to the disk since the last check. */
gboolean tacho_history_check_pulse (TachoHistory *self);

/* Blocks until the samples up to now are in the segments, but for a few seconds at most. */
void tacho_history_sync (TachoHistory *self);

/* Why it is not being written, or NULL. */
char *tacho_history_dup_problem (TachoHistory *self);

/* Blocks, and adds the keys of GetStatus that are about the history. */
void tacho_history_describe (TachoHistory *self, GVariantDict *status);
