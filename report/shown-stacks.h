/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Leaves out of a stack the native frames that --frames hides. A stack without a language's
 * function always stays as it is. */
#pragma once

#include "capture/dict.h"

typedef enum
{
  TACHO_FRAMES_AUTO, /* hides the interpreter's frames between the language's, or without a name */
  TACHO_FRAMES_ALL,
  TACHO_FRAMES_LANGUAGE, /* hides all but the language's */
} TachoFrameChoice;

typedef struct TachoShownStacks TachoShownStacks;

/* @dict is borrowed, and gets the new stacks. */
TachoShownStacks *tacho_shown_stacks_new (TachoDict *dict, TachoFrameChoice choice);
void tacho_shown_stacks_free (TachoShownStacks *self);

TachoId tacho_shown_stacks_get (TachoShownStacks *self, TachoId stack);
