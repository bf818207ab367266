/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Adds samples up by series and stack, a few seconds at a time, and hands them to a packer. */
#pragma once

#include "push/labels.h"
#include "push/packer.h"
#include "report/filter.h"

typedef struct TachoWindows TachoWindows;

/* Gets each request, borrowed. Returns FALSE to have it made again, having shrunk the packing. */
typedef gboolean (*TachoRequestFunc) (const TachoRequest *request, gpointer data);

/* All are borrowed. @filter is of @dict. */
TachoWindows *tacho_windows_new (const TachoPacking *packing, TachoLabeller *labeller,
                                 TachoDict *dict, TachoFilter *filter, TachoRequestFunc take,
                                 gpointer data);
void tacho_windows_free (TachoWindows *self);

/* Begins a batch, whose profiles are late or not. Only the rows of @part are packed. */
void tacho_windows_begin_batch (TachoWindows *self, gboolean is_late, TachoBatchPart part);

/* Takes any event, and counts it at @time_ns if it is a sample or a wait that passes the filter. */
void tacho_windows_add (TachoWindows *self, const TachoEvent *event, gint64 time_ns);

/* Returns the part that follows what was packed, with the sum of the batch so far. */
TachoBatchPart tacho_windows_flush (TachoWindows *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoWindows, tacho_windows_free)
