/* SPDX-License-Identifier: GPL-2.0-or-later */
/* In a profile, the stack of a wait ends in a frame such as "[wait:lock]". */
#pragma once

#include "report/frames.h"

#define TACHO_WAIT_PATH "[wait]"

/* It starts as zeroes, and serves one dictionary. */
typedef struct
{
  TachoId locations[2][TACHO_N_STATES]; /* the second for idle waits, with the same names */
} TachoWaitFrames;

/* Returns @stack with the frame of @state as its leaf. */
TachoId tacho_wait_frames_add (TachoWaitFrames *self, TachoDict *dict, TachoId stack,
                               TachoState state, gboolean is_idle);

/* TACHO_STATE_RUNNING unless @stack ends in such a frame. */
TachoState tacho_wait_frames_get_state (const TachoWaitFrames *self, const TachoDict *dict,
                                        TachoId stack);

gboolean tacho_wait_frames_is_idle (const TachoWaitFrames *self, const TachoDict *dict,
                                    TachoId stack);

static inline gboolean
tacho_function_is_wait (const TachoFunction *function)
{
  return g_str_equal (function->path, TACHO_WAIT_PATH);
}
