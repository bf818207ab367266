/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the program's own functions in a stack. Every wait ends in the same few functions of the
 * kernel, the C library and the runtime, which say nothing of what the program was doing. */
#pragma once

#include "report/frames.h"

typedef struct TachoOwnCalls TachoOwnCalls;

/* Both are borrowed. */
TachoOwnCalls *tacho_own_calls_new (const TachoDict *dict, TachoFrames *frames);
void tacho_own_calls_free (TachoOwnCalls *self);

/* Returns the innermost of the program's own functions, or 0 for an empty stack. Where the program
 * has none, the runtime's stand in, and then the C library's and the kernel's.
 * @chain (of guint32; may be NULL) is set to functions from the inside out: the one that it called
 * if that has a name, itself, and its named callers that are no less the program's own. */
guint32 tacho_own_calls_find (TachoOwnCalls *self, TachoId stack, GArray *chain);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoOwnCalls, tacho_own_calls_free)
