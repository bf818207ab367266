/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Looks for /tmp/perf-PID.map as a process sees it. The file may come at any time, and Java writes
 * it only as it exits, so the folder is held on to. */
#pragma once

#include "collector/tracker/process.h"

typedef struct TachoPerfMap TachoPerfMap;

/* @tid is a living thread of @process. @past may be NULL. */
TachoPerfMap *tacho_perf_map_new (const TachoProcess *process, gint32 tid, const TachoPast *past);
void tacho_perf_map_free (TachoPerfMap *self);

/* Returns FALSE until it has looked. Then *@fd is a descriptor, or -1 if there is no such file yet.
 * A file that is another user's, or is left from an earlier process with that pid, does not count.
 */
gboolean tacho_perf_map_open (TachoPerfMap *self, TachoBlockingIo *io, int *fd);

/* Closes that descriptor, which can hang as opening it can. */
void tacho_perf_map_close (const TachoPerfMap *self, TachoBlockingIo *io, int fd);
