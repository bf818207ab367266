/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Converts folded stacks: lines of "comm;outermost;...;leaf COUNT". */
#pragma once

#include "import/text-lines.h"

#define TACHO_FOLDED_MAX_TOTAL (G_GUINT64_CONSTANT (1) << 62) /* of all counts */

/* Writes a capture to @fd. Lines that cannot be read become a note that names them; if they are
 * the majority, the input is taken to be something else and refused. */
gboolean tacho_folded_convert (TachoTextLines *lines, int fd, GError **error);
