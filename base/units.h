/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Durations and sizes as people write them. Bad text is TACHO_ERROR_USAGE. */
#pragma once

#include <glib.h>

/* Takes systemd's spellings, such as "30s", "1.5min", "2 hours" and "1h 30m". A bare number is
 * seconds. Zero is allowed, a sign is not. */
gboolean tacho_parse_duration (const char *text, gint64 *ns, GError **error);

/* Takes "512K", "1.5 GiB", "10MB" and so on, all in powers of 1024. A bare number is bytes. */
gboolean tacho_parse_size (const char *text, guint64 *bytes, GError **error);

/* Rounded for people: "250 ms", "1.25 s", "2 min 5 s", "14 d". */
char *tacho_format_duration (gint64 ns);

/* Likewise: "512 B", "1.5 MiB". */
char *tacho_format_size (guint64 bytes);

static inline const char *
tacho_plural (guint64 count)
{
  return count == 1 ? "" : "s";
}
