/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One process, held by its folder in /proc, which a later process with its pid does not get. */
#pragma once

#include <glib.h>

typedef struct TachoHeldProcess TachoHeldProcess;

TachoHeldProcess *tacho_held_process_open (guint32 pid, GError **error);
void tacho_held_process_free (TachoHeldProcess *self);

/* Fails with TACHO_ERROR_NOT_FOUND once its pid is free for another. */
gboolean tacho_held_process_check_present (TachoHeldProcess *self, GError **error);

/* Succeeds if the user @uid, calling from @caller (may be NULL), could attach a debugger to every
 * thread. Otherwise fails with TACHO_ERROR_PERMISSION and the reason, or TACHO_ERROR_NOT_FOUND. */
gboolean tacho_held_process_check_owner (TachoHeldProcess *self, guint32 uid,
                                         TachoHeldProcess *caller, GError **error);

/* A quick part of that check, which also fails once the main thread has ended. */
gboolean tacho_held_process_is_dumpable_by (TachoHeldProcess *self, guint32 uid);

/* Whether it is known to run in its parent's memory, as after vfork. */
gboolean tacho_held_process_shares_memory (TachoHeldProcess *self);

/* A descriptor that reads the memory of its present program, or -1. */
int tacho_held_process_open_memory (TachoHeldProcess *self);

/* Whether it is known to be in another namespace of that @kind ("pid", "user") than tacho. */
gboolean tacho_held_process_is_in_other_namespace (TachoHeldProcess *self, const char *kind);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoHeldProcess, tacho_held_process_free)
