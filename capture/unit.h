/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a cgroup path says about a task: its systemd unit, its container and its pod.
 * Users and containers have units of their own, so a unit's full name starts with its owner:
 * "nginx.service" is the system's, "user@1000.service/app.service" a user's, and
 * "105/nginx.service" a container's. */
#pragma once

#include <glib.h>

/* What reports call the lack of a unit. As a pattern it chooses such tasks. */
#define TACHO_NO_UNIT "[no unit]"

/* The full name of the unit, according to the innermost systemd that has one for it, or NULL. */
char *tacho_cgroup_get_unit (const char *cgroup);

/* The innermost container: the start of its id, or its owner and its name. Or NULL. */
char *tacho_cgroup_get_container (const char *cgroup);

/* The whole id of the innermost container, or NULL if that has a name instead. */
char *tacho_cgroup_get_container_id (const char *cgroup);

/* The uid of the innermost pod of Kubernetes, or the start of the id of Podman's. Or NULL. */
char *tacho_cgroup_get_pod (const char *cgroup);

/* Whether @cgroup, or one around it, has the path @pattern. That may be a glob, may lack its first
 * slash, and may be a folder in /sys/fs/cgroup. */
gboolean tacho_cgroup_is_below (const char *cgroup, const char *pattern);

/* The full name of the outermost unit or slice around @cgroup that @pattern names, or NULL.
 * As in journalctl, @pattern may be a glob and may lack ".service", and a template's name covers
 * its instances. With no owner it names the system's unit or a user's, and with an empty owner,
 * as in "/nginx", only the system's. */
char *tacho_cgroup_match_unit (const char *cgroup, const char *pattern);
gboolean tacho_cgroup_is_in_unit (const char *cgroup, const char *pattern);

/* Whether @cgroup lies, at any depth, in a container that has this name or an id that starts so.
 * @pattern may be a glob. */
gboolean tacho_cgroup_is_in_container (const char *cgroup, const char *pattern);

/* Whether @pattern has neither an owner nor a wildcard, and so stands for one unit or template. */
gboolean tacho_unit_is_plain (const char *pattern);

/* @pattern for the units of every owner, unless it states one. */
char *tacho_unit_of_any_owner (const char *pattern);

/* A plain name means the unit of the kind of owner that comes first here. */
typedef enum
{
  TACHO_OWNER_SYSTEM,
  TACHO_OWNER_USER,
  TACHO_OWNER_CONTAINER,
} TachoOwnerKind;

TachoOwnerKind tacho_unit_get_owner_kind (const char *full_name);

/* @name with ".service" at its end, unless it ends in the type of a unit that has a cgroup. */
char *tacho_unit_complete (const char *name);
