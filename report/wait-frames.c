/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/wait-frames.h"

TachoId
tacho_wait_frames_add (TachoWaitFrames *self, TachoDict *dict, TachoId stack, TachoState state)
{
  if (self->locations[state] == 0)
    {
      g_autofree char *name = g_strdup_printf ("[wait:%s]", tacho_state_describe (state)->key);
      TachoSymbol symbol = { .function = tacho_dict_add_string (dict, name) };
      TachoFile file = { .path = tacho_dict_add_string (dict, "[wait]") };

      self->locations[state] =
          tacho_dict_add_named_location (dict, tacho_dict_add_file (dict, &file), TACHO_CODE_NATIVE,
                                         tacho_dict_add_symbol (dict, &symbol));
    }
  return tacho_dict_add_stack (dict, stack, self->locations[state]);
}

TachoState
tacho_wait_frames_get_state (const TachoWaitFrames *self, const TachoDict *dict, TachoId stack)
{
  TachoId leaf = tacho_dict_stack (dict, stack)->location;

  for (TachoState state = TACHO_STATE_CPU; leaf != 0 && state < TACHO_N_STATES; state++)
    if (self->locations[state] == leaf)
      return state;
  return TACHO_STATE_RUNNING;
}
