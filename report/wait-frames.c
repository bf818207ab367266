/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/wait-frames.h"

TachoId
tacho_wait_frames_add (TachoWaitFrames *self, TachoDict *dict, TachoId stack, TachoState state,
                       gboolean is_idle)
{
  TachoId *id = &self->locations[is_idle][state];

  if (*id == 0)
    {
      g_autofree char *name = g_strdup_printf ("[wait:%s]", tacho_state_describe (state)->key);
      TachoSymbol symbol = { .function = tacho_dict_add_string (dict, name) };
      TachoFile file = { .path = tacho_dict_add_string (dict, TACHO_WAIT_PATH) };
      TachoLocation location = { .file = tacho_dict_add_file (dict, &file),
                                 .variant = 2 * state + is_idle,
                                 .symbol = tacho_dict_add_symbol (dict, &symbol) };

      *id = tacho_dict_add_location (dict, &location);
    }
  return tacho_dict_add_stack (dict, stack, *id);
}

TachoState
tacho_wait_frames_get_state (const TachoWaitFrames *self, const TachoDict *dict, TachoId stack)
{
  TachoId leaf = tacho_dict_stack (dict, stack)->location;

  for (TachoState state = TACHO_STATE_CPU; leaf != 0 && state < TACHO_N_STATES; state++)
    if (self->locations[FALSE][state] == leaf || self->locations[TRUE][state] == leaf)
      return state;
  return TACHO_STATE_RUNNING;
}

gboolean
tacho_wait_frames_is_idle (const TachoWaitFrames *self, const TachoDict *dict, TachoId stack)
{
  TachoId leaf = tacho_dict_stack (dict, stack)->location;

  return leaf != 0 &&
         leaf == self->locations[TRUE][tacho_wait_frames_get_state (self, dict, stack)];
}
