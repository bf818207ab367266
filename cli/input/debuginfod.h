/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Fetches debug files from the servers in $DEBUGINFOD_URLS into the user's cache. */
#pragma once

#include <glib.h>

typedef struct TachoDebuginfod TachoDebuginfod;

/* NULL if no server is named. Loads nothing yet. With @announce, the first fetch names the servers.
 */
TachoDebuginfod *tacho_debuginfod_new (gboolean announce);
void tacho_debuginfod_free (TachoDebuginfod *self);

/* Returns the path of the file in the cache, or NULL. On a terminal it shows progress under
 * @label. It tells of the first failure at once, and counts the others until it is freed. */
char *tacho_debuginfod_fetch (TachoDebuginfod *self, const char *build_id, const char *label);
