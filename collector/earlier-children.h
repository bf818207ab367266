/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A recording of pids follows only the children that start later. A server that has forked its
 * workers already would look idle, so this watches their CPU time and names them in a note. */
#pragma once

#include "capture/writer.h"
#include "collector/sampling/sampler.h"

typedef struct TachoEarlierChildren TachoEarlierChildren;

/* Call it before the sampler opens. Only processes of @owner count, unless that is TACHO_NO_UID. */
TachoEarlierChildren *tacho_earlier_children_new (const TachoTarget *target, guint32 owner);
void tacho_earlier_children_free (TachoEarlierChildren *self);

/* Adds the note, once they have used enough CPU time to matter. */
void tacho_earlier_children_describe (TachoEarlierChildren *self, TachoWriter *writer);
