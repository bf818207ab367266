/* SPDX-License-Identifier: GPL-2.0-or-later */
/* QueryHistory: decides what the caller may see, and sends it segment by segment, as captures
 * joined end to end. So its memory does not grow with the time asked for. */
#pragma once

#include "daemon/bus/call.h"

gboolean tacho_query_run (TachoCall *call, GError **error);
