/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The newest samples of a running recording, as a profile that stays put. */
#pragma once

#include "cli/record/recorder.h"
#include "report/profile.h"

/* Read-only. */
typedef struct
{
  TachoFilterSpec spec;
  TachoMerge *merge;
  TachoFilter *filter;
  TachoProfile *profile;
  gint64 late_ns; /* how long taking it overran the interval; the caller sets it */
} TachoSnapshot;

/* Holds what @spec accepts of the last @window_ns, and nothing before the wall time @since_ns.
 * It borrows the members of @spec. */
TachoSnapshot *tacho_snapshot_take (TachoRecorder *recorder, const TachoFilterSpec *spec,
                                    gint64 window_ns, gint64 since_ns, GError **error);
void tacho_snapshot_free (TachoSnapshot *self);

/* "999 Hz, 1998 samples/s, 2.00 CPUs over 5 s, 0 lost, 0 truncated". */
char *tacho_snapshot_describe (const TachoSnapshot *self);

/* How many idle threads its profile leaves out, or NULL. */
char *tacho_snapshot_describe_idle (const TachoSnapshot *self);

/* That it fell behind, or else the gravest warning, or NULL. */
char *tacho_snapshot_dup_warning (const TachoSnapshot *self);

/* Writes what @filter accepts to a new file in the current folder, and returns its name. */
char *tacho_snapshot_save (TachoSnapshot *self, TachoEventFilter filter, gpointer data,
                           GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoSnapshot, tacho_snapshot_free)
