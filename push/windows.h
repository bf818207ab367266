/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Adds samples up by series and stack, a few seconds at a time, and hands them to a packer. */
#pragma once

#include "push/labels.h"
#include "push/packer.h"
#include "report/filter.h"

typedef struct TachoWindows TachoWindows;

/* All are borrowed. @filter is of @dict. Finished requests are appended to @requests. */
TachoWindows *tacho_windows_new (const TachoPacking *packing, TachoLabeller *labeller,
                                 TachoDict *dict, TachoFilter *filter, GArray *requests);
void tacho_windows_free (TachoWindows *self);

/* The profiles that follow are late or not, and their series have had one at @latest_ns. */
void tacho_windows_go_on (TachoWindows *self, gboolean is_late, gint64 latest_ns);

/* Takes any event, and counts it at @time_ns if it is a sample or a wait that passes the filter. */
void tacho_windows_add (TachoWindows *self, const TachoEvent *event, gint64 time_ns);

/* Returns the latest time that a profile has had. */
gint64 tacho_windows_flush (TachoWindows *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoWindows, tacho_windows_free)
