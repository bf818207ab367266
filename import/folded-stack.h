/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The part of a folded line before the count. */
#pragma once

#include "capture/event.h"

/* Sets the task, stack and end of @sample. Overwrites @text. Fails only past a limit. */
gboolean tacho_folded_parse_stack (char *text, TachoDict *dict, TachoEvent *sample, GError **error);
