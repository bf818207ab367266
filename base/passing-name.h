/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A hidden name for a file on its way to its real one. No handler runs at SIGKILL, so a small
 * process waits for this one to end, in whatever way, and then removes the name. */
#pragma once

#include <glib.h>

typedef struct TachoPassingName TachoPassingName;

/* Picks a name in @folder, for the caller to create. Returns NULL with errno set. */
TachoPassingName *tacho_passing_name_new (const char *folder);

/* Removes whatever still has the name. */
void tacho_passing_name_free (TachoPassingName *self);

const char *tacho_passing_name_get_path (const TachoPassingName *self);
