/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds what an ordinary user may sample of the machine or of a cgroup. The kernel refuses her both
 * as a whole, but not the processes in them that are hers. */
#pragma once

#include <glib.h>

/* Of gint32: all that she may inspect. */
GArray *tacho_own_processes_list (void);

/* Of gint32: those in @cgroup_dir and below it. NULL if there are none, or if any is not hers. */
GArray *tacho_own_processes_list_cgroup (const char *cgroup_dir);

/* Those of @pids that are hers. */
GArray *tacho_own_processes_choose (const GArray *pids);
