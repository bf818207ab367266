/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How much memory this process may use. */
#pragma once

#include <glib.h>

/* The least of the machine's memory, `ulimit -m`, and `memory.max` of its cgroups, in bytes. */
guint64 tacho_find_memory_limit (void);
