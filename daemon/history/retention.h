/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Decides how much history stays. It does no I/O. */
#pragma once

#include "daemon/history/segment.h"
#include "daemon/settings.h"

typedef struct
{
  guint64 total_bytes;
  guint64 free_bytes;
} TachoDisk;

/* A zeroed struct is ready for tacho_retention_update. */
typedef struct
{
  guint64 budget_bytes;  /* for the whole history */
  guint64 used_bytes;    /* by the segments that stay */
  guint64 segment_bytes; /* the open segment is sealed at this size, or else at this age */
  gint64 segment_ns;
  guint64 ceiling_bytes; /* while the disk is short of space; otherwise 0 */
  gint64 wall_offset_ns; /* the one that is believed */
  gint64 agreed_ns;      /* when the clock last had that one; monotonic */
} TachoRetention;

/* After a start, a clock that is ahead looks like time that has passed. So ages are counted on from
 * the last hour of recording in @segments, and the rest is doubted like a step. */
void tacho_retention_start (TachoRetention *self, const GArray *segments, gint64 monotonic_ns,
                            gint64 wall_offset_ns);

/* Ends any doubt of the clock. */
void tacho_retention_believe_clock (TachoRetention *self);

/* The wall time to count ages from. A clock that is set forward by mistake would take the whole
 * history with it, so such a step is believed only once it has lasted an hour. */
gint64 tacho_retention_get_time (TachoRetention *self, gint64 monotonic_ns, gint64 wall_offset_ns);

/* Takes in the present state, and returns the sealed ones of @segments that must go. */
GArray *tacho_retention_update (TachoRetention *self, const TachoSettings *settings,
                                const GArray *segments, TachoDisk disk, gint64 now_ns);
