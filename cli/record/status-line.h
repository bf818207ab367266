/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The live line of a recording, on stderr if that is a terminal. */
#pragma once

#include "collector/pipeline.h"

gboolean tacho_status_line_is_possible (void);

/* With @aside it keeps to the right edge, out of the way of a command's own output. */
void tacho_status_line_draw (gint64 elapsed_ns, TachoCounters counters, gboolean aside);
void tacho_status_line_erase (void);
