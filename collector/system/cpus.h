/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which CPUs the machine has. */
#pragma once

#include <glib.h>

/* The numbers in a list such as "0-3,8", as guint. */
GArray *tacho_cpus_parse (const char *list);

/* The same from a file; empty if it cannot be read. */
GArray *tacho_cpus_read (const char *path);

/* @state is "online", "present" or "possible". Never empty. */
GArray *tacho_cpus_get (const char *state);

/* A number that changes each time @cpu comes online. */
guint64 tacho_cpu_get_incarnation (guint cpu);

gboolean tacho_cpu_is_online (guint cpu);
