/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds what a process's arguments were at a sample that does not bring them, as the perf sampler's
 * do not. Reading /proc before and after would not prove a title: PostgreSQL's is "idle" at both
 * times, and "SELECT" between. But the arguments lie at the top of the main thread's stack, so that
 * thread's copy mostly has them. For other samples, /proc counts if it shows no title after them.
 */
#pragma once

#include "collector/tracker/tracker.h"

typedef struct TachoArgumentFinder TachoArgumentFinder;

/* Without @may_wait, as for the history, it makes no CPU's thread read /proc, and touches no page.
 */
TachoArgumentFinder *tacho_argument_finder_new (TachoLookahead *lookahead, gboolean may_wait);
void tacho_argument_finder_free (TachoArgumentFinder *self);

/* From any thread. Learns where a new program has its arguments while a short one still lives. */
void tacho_argument_finder_preview (TachoArgumentFinder *self, const TachoRecord *record);

/* The result is borrowed until the next call, and empty where nothing proves them. */
TachoArguments tacho_argument_finder_find (TachoArgumentFinder *self, TachoProcess *process,
                                           const TachoRecord *record);
