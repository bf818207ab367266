/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Follows a cgroup by its path. When a unit restarts, systemd removes its cgroup and makes another
 * in the same place, and the events on the old one stay silent for ever. */
#pragma once

#include <glib.h>

typedef struct TachoCgroupWatch TachoCgroupWatch;

TachoCgroupWatch *tacho_cgroup_watch_new (const char *folder, GError **error);
void tacho_cgroup_watch_free (TachoCgroupWatch *self);

/* Readable when a new cgroup may have appeared; -1 if the kernel allows no more watches. */
int tacho_cgroup_watch_get_wake_fd (const TachoCgroupWatch *self);

/* Looks at the path again, and returns whether another cgroup is there now. */
gboolean tacho_cgroup_watch_renew (TachoCgroupWatch *self);

/* The cgroup that was last seen at the path, or -1 if there was none. */
int tacho_cgroup_watch_get_cgroup_fd (const TachoCgroupWatch *self);

/* The CPU time that this cgroup has used since it was made. */
guint64 tacho_cgroup_watch_read_cpu_ns (const TachoCgroupWatch *self);
