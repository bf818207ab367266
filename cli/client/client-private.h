/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Shared by the two halves of cli/client/client.h. */
#pragma once

#include "cli/client/client.h"

#include <gio/gio.h>

/* Takes a floating @arguments, in which handle 0 is @fd. Waits for as long as the daemon lives. */
GVariant *tacho_client_call (TachoClient *self, const char *path, const char *interface,
                             const char *method, GVariant *arguments, int fd,
                             const char *reply_type, GError **error);

GVariant *tacho_client_pack_pids (const gint32 *pids, guint n_pids);
