/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The command that `record` runs: forked first, and held back from exec until sampling is on. */
#pragma once

#include <glib.h>

typedef struct TachoChild TachoChild;

/* Call this before any thread starts, signal is blocked or limit is raised.
 * Its standard output is a copy of @stdout_fd. */
TachoChild *tacho_child_fork (char **argv, int stdout_fd, GError **error);

/* A child that was never released exits by itself. One that runs is left to run. */
void tacho_child_free (TachoChild *self);

const gint32 *tacho_child_get_pid (const TachoChild *self);

/* Lets it exec, and returns once it has. */
gboolean tacho_child_release (TachoChild *self, GError **error);

/* Whether it has ended. It is not reaped until it is freed, so its pid stays its own. */
gboolean tacho_child_has_ended (TachoChild *self);

/* Once it has ended: its exit status as a shell gives it. */
int tacho_child_get_status (const TachoChild *self);

void tacho_child_signal (TachoChild *self, int number);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoChild, tacho_child_free)
