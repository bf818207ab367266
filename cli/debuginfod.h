/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Fetches debug files from the servers in $DEBUGINFOD_URLS into the user's cache. */
#pragma once

#include <glib.h>

typedef struct TachoDebuginfod TachoDebuginfod;

/* NULL if no server is named. Loads nothing yet. */
TachoDebuginfod *tacho_debuginfod_new (void);
void tacho_debuginfod_free (TachoDebuginfod *self);

/* Returns the path of the file in the cache, or NULL. On a terminal it shows progress under
 * @label. If the servers cannot be reached, it says so once and asks no more. */
char *tacho_debuginfod_fetch (TachoDebuginfod *self, const char *build_id, const char *label);
