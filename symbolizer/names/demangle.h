/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns symbols into the names that their source code uses. Worker only. */
#pragma once

#include <glib.h>

/* Demangles C++, Rust and D. Drops the version after '@', Rust's hash, and the suffix of a
 * compiler's clone or fragment, such as ".isra.0" or ".cold". */
char *tacho_demangle (const char *symbol, gboolean keep_parameters);

gboolean tacho_is_mangled (const char *symbol);
