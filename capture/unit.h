/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a cgroup path says about a task. */
#pragma once

#include <glib.h>

/* The innermost service or scope, such as "postgresql@15-main.service", or NULL. */
char *tacho_cgroup_get_unit (const char *cgroup);

/* A short Docker, Podman, containerd or CRI-O id, or an LXC or nspawn name, or NULL. */
char *tacho_cgroup_get_container (const char *cgroup);

/* Whether @cgroup lies in @unit. As in journalctl, @unit may be a glob and may lack ".service";
 * a template's name covers its instances, and a slice all that is in it. */
gboolean tacho_cgroup_is_in_unit (const char *cgroup, const char *unit);
