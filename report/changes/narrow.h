/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tells the time of a step by the stacks around it. They show it where the load does not: a job
 * that hides it runs functions of its own, and a function's share is steadier than the load. */
#pragma once

#include "report/changes/causes.h"

/* @sides are of the usual work before and after the step, and have the loads @cpus. @around is of
 * the time in doubt, with bins. All have one dictionary. Returns the bin in which the new level
 * starts, or 0 if that does not show. */
guint tacho_narrow_step (TachoProfile *const *sides, const double *cpus, const TachoCause *cause,
                         const TachoProfile *around);
