/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Decides whether a difference is more than chance: that of sampling, and that between runs. */
#pragma once

#include "report/diff.h"

/* Sets the divisors and the steps of a diff that has its profiles and its measure. */
void tacho_diff_set_scale (TachoDiff *self, const TachoTree *before, const TachoTree *after);

/* Takes note of what one run has of an entry. @entry must have all of its amounts. */
void tacho_diff_add_run (const TachoDiff *self, TachoDiffEntry *entry, guint side,
                         const TachoDiffEntry *of_run, double run_divisor);

/* Takes @entries as the diff's functions, judges them and the nodes, and sorts them. */
void tacho_diff_finish (TachoDiff *self, GArray *entries);

/* How far the difference may be off, in 19 of 20 cases. */
double tacho_diff_get_margin (const TachoDiff *self, const TachoChange *change);
