/* SPDX-License-Identifier: GPL-2.0-or-later */
/* CPython's three formats of line table. Worker only. */
#pragma once

#include "base/cursor.h"

/* The line of the instruction at @position in Python 3.@minor, or 0 if it has none. A position is
 * in bytes up to 3.9, and then in pairs of bytes. @table may be only the start of the whole. */
guint32 tacho_python_find_line (guint minor, TachoCursor table, guint32 first_line,
                                gint32 position);
