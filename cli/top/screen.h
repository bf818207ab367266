/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The interactive side of `tacho top`: the pages that are open, the selection, and the keys. */
#pragma once

#include "cli/top/snapshot.h"
#include "report/groups.h"

typedef struct TachoTopScreen TachoTopScreen;

/* The terminal must be open. */
TachoTopScreen *tacho_top_screen_new (const char *target, TachoGrouping grouping);
void tacho_top_screen_free (TachoTopScreen *self);

/* Takes @snapshot. While paused, the screen keeps it for later. */
void tacho_top_screen_update (TachoTopScreen *self, TachoSnapshot *snapshot);

/* Says that no more snapshots will come. */
void tacho_top_screen_set_ended (TachoTopScreen *self);

/* Returns FALSE if the user quits. */
gboolean tacho_top_screen_press (TachoTopScreen *self, int key);

void tacho_top_screen_draw (TachoTopScreen *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoTopScreen, tacho_top_screen_free)
