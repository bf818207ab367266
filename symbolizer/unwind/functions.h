/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Numbers the functions of languages, so that a frame is a number and a line, and each name goes
 * to the parent once. Worker only. */
#pragma once

#include "symbolizer/protocol/terms.h"

typedef struct TachoFunctions TachoFunctions;

TachoFunctions *tacho_functions_new (void);
void tacho_functions_free (TachoFunctions *self);

/* Returns the number of an equal function, which is never 0. */
guint32 tacho_functions_add (TachoFunctions *self, const TachoLanguageFunction *function);

/* Sets @function to the next that has not been taken yet, and returns its number; or 0. */
guint32 tacho_functions_take_new (TachoFunctions *self, TachoLanguageFunction *function);

/* To be called before each stack. At a limit, the numbers start from 1 again. */
void tacho_functions_make_room (TachoFunctions *self);

/* Changes when they do. */
guint32 tacho_functions_get_serial (const TachoFunctions *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoFunctions, tacho_functions_free)
