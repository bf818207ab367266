/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the processes that a command leaves running, as a server does that puts itself in the
 * background. The recording ends with the command, so it lacks the rest of their time. */
#pragma once

#include "capture/writer.h"
#include "collector/sampling/sampler.h"

typedef struct TachoSurvivors TachoSurvivors;

/* It finds nothing unless @target is a command. */
TachoSurvivors *tacho_survivors_new (const TachoTarget *target);
void tacho_survivors_free (TachoSurvivors *self);

void tacho_survivors_feed (TachoSurvivors *self, const TachoRecord *record);

/* After the last record: adds the note "left-running" if the command has ended before them. */
void tacho_survivors_describe (TachoSurvivors *self, TachoWriter *writer);
