/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Converts the text that `perf script` prints, with the names that perf gave. */
#pragma once

#include "import/text-lines.h"

/* @start is of the text, after any wrapping is undone. */
gboolean tacho_perf_script_recognizes (TachoCursor start);

/* Writes a capture to @fd. Lines that cannot be read become a note that names them. */
gboolean tacho_perf_script_convert (TachoTextLines *lines, int fd, GError **error);
