/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns the frames of a language, as one worker numbers them, into locations of the dictionary.
 * Such a location is only a name and a line, so all processes that run the function share it. */
#pragma once

#include "base/map.h"
#include "collector/workers/client.h"

/* Zeroed, it is empty. */
typedef struct
{
  TachoMap locations;
  guint32 functions_serial;
} TachoLanguageFrames;

/* @frame is of the stack in @unwound. */
TachoId tacho_language_frames_add (TachoLanguageFrames *self, TachoDict *dict,
                                   const TachoUnwound *unwound, const TachoFrame *frame);

/* For a new dictionary, or a new worker. */
void tacho_language_frames_clear (TachoLanguageFrames *self);
