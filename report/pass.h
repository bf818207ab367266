/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The one pass over a profile's samples, which adds them up into rows. It takes every kind, since
 * the kind to keep is only known at its end. */
#pragma once

#include "report/profile.h"

typedef struct TachoPass TachoPass;

/* @profile has its runs by now, and its bins before anything is added. This may choose how its
 * merge gives stacks, so rewind it afterwards. */
TachoPass *tacho_pass_new (TachoProfile *profile, TachoProfileFlags flags);

/* @event is a sample or a wait, with its task and stack as they are to be shown. */
void tacho_pass_add_sample (TachoPass *self, const TachoEvent *event);
void tacho_pass_add_loss (TachoPass *self, const TachoEvent *event);

/* In bytes. */
gsize tacho_pass_size (const TachoPass *self);

/* Gives the profile its @count rows, each of the kind that @row_kinds numbers, and frees @self.
 * Returns whether they are in the order of their bins. */
gboolean tacho_pass_finish (TachoPass *self, gsize *count, guint16 **row_kinds);
