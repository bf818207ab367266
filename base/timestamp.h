/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Moments as people write and read them. Times are nanoseconds since 1970. */
#pragma once

#include <glib.h>

/* Takes journalctl's spellings: "now", "today", "yesterday", "tomorrow", "-5min", "+1h",
 * "1 hour ago", "03:10", "2026-03-29 03:10:15.5", ISO 8601 with or without a zone, "@1700000000".
 * @zone applies where the text names none. A local time that occurs twice is the first, and one
 * that the clocks skip is the moment of the change. Bad text is TACHO_ERROR_USAGE. */
gboolean tacho_parse_timestamp (const char *text, gint64 now_ns, GTimeZone *zone, gint64 *time_ns,
                                GError **error);

/* Local time as "2026-03-29 03:10:15", which tacho_parse_timestamp reads back: in the second of
 * two like hours it has the offset from UTC too. */
char *tacho_format_timestamp (gint64 time_ns);
