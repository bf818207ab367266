/* SPDX-License-Identifier: GPL-2.0-or-later */
/* ListSegments and ReadSegment, with which a client follows the history by position. */
#pragma once

#include "daemon/bus/call.h"

TachoMethodFunc tacho_handle_list_segments;
TachoMethodFunc tacho_handle_read_segment;

/* Of TachoSegment, by serial. Fails if the daemon keeps no history. */
GArray *tacho_call_list_segments (const TachoCall *call, GError **error);
