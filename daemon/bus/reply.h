/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The results that are small enough to travel in a reply. Each reads the capture on @fd and
 * returns a floating value. */
#pragma once

#include <glib.h>

/* Half of what the system bus lets a message have. */
#define TACHO_MAX_REPLY_SIZE (16 * 1024 * 1024)

/* Folded stacks, as an s. */
GVariant *tacho_reply_fold (int fd, GError **error);

/* The @count hottest functions, as an a(stt). */
GVariant *tacho_reply_top (int fd, guint32 count, GError **error);
