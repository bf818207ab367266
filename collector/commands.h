/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Puts the command lines of samples into the dictionary, within a budget. A title that holds a
 * counter is new at every sample, and would take many times the room of the stacks. So each sample
 * earns its process and its user a few bytes, and a line that is not stored yet must be paid for.
 */
#pragma once

#include "collector/tracker/tracker.h"
#include "collector/workers/context.h"

typedef struct TachoCommands TachoCommands;

TachoCommands *tacho_commands_new (TachoContext *context);
void tacho_commands_free (TachoCommands *self);

/* Returns @task with the line that @arguments make. Those of @sample are not looked at. */
TachoId tacho_commands_add (TachoCommands *self, TachoId task, TachoProcess *process,
                            const TachoSampleRecord *sample, TachoArguments arguments);
