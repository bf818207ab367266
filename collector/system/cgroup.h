/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds things in the cgroup v2 file system. */
#pragma once

#include <glib.h>

/* Where it is mounted, or NULL. */
const char *tacho_cgroup_get_root (void);

/* The folder of a cgroup given as a folder, or as a path below the root. */
char *tacho_cgroup_find (const char *path, GError **error);

/* The folder of the one running unit that @unit, a pattern as in capture/unit.h, means. */
char *tacho_cgroup_find_unit (const char *unit, GError **error);

/* The path below the root of the cgroup with @id, or NULL. @likely_path, which may be NULL, is
 * tried first; the other way takes CAP_DAC_READ_SEARCH. */
char *tacho_cgroup_dup_path (guint64 id, const char *likely_path);
