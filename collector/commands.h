/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Puts the command lines of samples into the dictionary, as far as the allowances reach. */
#pragma once

#include "collector/tracker/tracker.h"
#include "collector/workers/context.h"

typedef struct TachoCommands TachoCommands;

TachoCommands *tacho_commands_new (TachoContext *context);
void tacho_commands_free (TachoCommands *self);

/* Returns the task @id with the line that @arguments make. Those of @sample are not looked at. */
TachoId tacho_commands_add (TachoCommands *self, TachoId id, TachoProcess *process,
                            const TachoSampleRecord *sample, TachoArguments arguments);
