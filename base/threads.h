/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Starts threads under a limit on tasks, at which g_thread_new would end the process. */
#pragma once

#include <glib.h>

/* Fails with TACHO_ERROR_LIMIT, and names the limits to raise. */
GThread *tacho_thread_new (const char *name, GThreadFunc func, gpointer data, GError **error);

/* The first connection to a bus makes GLib start threads of its own, and abort if it cannot. This
 * tries beforehand whether there is room for them. */
gboolean tacho_check_bus_threads (GError **error);
