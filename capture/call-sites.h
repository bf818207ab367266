/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Completes stacks with what a call site knows of its callee: which of several functions with the
 * same code was called, and which functions left by a jump. A location is named by itself and
 * after its stacks were stored, so only a reader has both ends of a call. */
#pragma once

#include "capture/dict.h"

/* Changes the locations of @stacks, which are as for tacho_dict_add_stacks. None of them is deeper
 * than @max_depth. */
void tacho_complete_calls (TachoDict *dict, TachoStack *stacks, guint32 count, guint max_depth);
