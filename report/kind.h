/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The names of kinds of sample, which imports spell as perf does. */
#pragma once

#include <glib.h>

/* Whether @kind is @name, or is @name with modifiers or a PMU: "cycles:u", "cpu_core/cycles/". */
gboolean tacho_kind_matches (const char *kind, const char *name);

/* Whether they differ at most in their modifiers. */
gboolean tacho_kinds_are_alike (const char *a, const char *b);
