/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads the values of -p: pids, and names of processes. */
#pragma once

#include <glib.h>

/* Appends to @pids, of gint32, first the pids that are given and then those found by name, of which
 * there are *@n_named. Takes what pidof and pgrep print, too. */
gboolean tacho_pid_list_read (char *const *values, GArray *pids, guint *n_named, GError **error);
