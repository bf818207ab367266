/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Asks this machine's systemd what a unit's name means. */
#pragma once

#include <glib.h>

/* Returns the pattern, as in capture/unit.h, for just the system's unit that @pattern is a name or
 * an alias of. Returns NULL if @pattern is not plain, if the system has no such unit, or if no
 * systemd answers. Sets *@cgroup, unless that is NULL, to the unit's cgroup if it has one now. */
char *tacho_unit_names_resolve (const char *pattern, char **cgroup);
