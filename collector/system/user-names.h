/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The names of users, from /etc/passwd alone: a directory service could hold up a recording. */
#pragma once

#include <glib.h>

typedef struct TachoUserNames TachoUserNames;

TachoUserNames *tacho_user_names_new (void);
void tacho_user_names_free (TachoUserNames *self);

/* The name of @uid, or else its number. Borrowed until the next call. */
const char *tacho_user_names_find (TachoUserNames *self, guint32 uid);
