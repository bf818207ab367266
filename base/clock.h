/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Clocks, in nanoseconds. */
#pragma once

#include <glib.h>

#define TACHO_NS_PER_MS G_GINT64_CONSTANT (1000000)
#define TACHO_NS_PER_SECOND G_GINT64_CONSTANT (1000000000)

/* CLOCK_MONOTONIC, which stamps every record. */
gint64 tacho_monotonic_ns (void);

/* CLOCK_REALTIME. */
gint64 tacho_wall_ns (void);

/* The wall time of the boot, by the clock as it is set now. */
gint64 tacho_boot_wall_ns (void);

/* What to add to a monotonic time to get wall time. Steps and suspends change it. */
gint64 tacho_wall_offset_ns (void);

/* A descriptor that becomes readable when that offset changes, until 8 bytes are asked of it.
 * Returns -1 with errno. */
int tacho_watch_clock_steps (void);
