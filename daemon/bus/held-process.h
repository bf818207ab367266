/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One process, held by its folder in /proc, which a later process with its pid does not get. */
#pragma once

#include <glib.h>

typedef struct TachoPid TachoPid;

TachoPid *tacho_pid_open (guint32 pid, GError **error);
void tacho_pid_free (TachoPid *self);

/* Fails with TACHO_ERROR_NOT_FOUND once its pid is free for another. */
gboolean tacho_pid_check_present (TachoPid *self, GError **error);

/* Succeeds if the user @uid, calling from @caller (may be NULL), could attach a debugger to every
 * thread. Otherwise fails with TACHO_ERROR_PERMISSION and the reason, or TACHO_ERROR_NOT_FOUND. */
gboolean tacho_pid_check_owner (TachoPid *self, guint32 uid, TachoPid *caller, GError **error);

/* Whether it is known to be in another namespace of that @kind ("pid", "user") than the daemon. */
gboolean tacho_pid_is_in_other_namespace (TachoPid *self, const char *kind);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoPid, tacho_pid_free)
