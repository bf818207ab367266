/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Names come from profiled programs and may hold any bytes. These functions keep them text. */
#pragma once

#include <glib.h>

/* Appends @name as valid UTF-8 on one line that cannot steer a terminal. Control characters,
 * direction overrides, invalid bytes and the ASCII characters in @also (may be NULL) become \xNN,
 * one for each byte. */
void tacho_append_text (GString *out, const char *name, const char *also);

/* The same as a new string. */
char *tacho_text (const char *name);

/* The same in at most @max_bytes, which is at least 3. A longer one ends in "...". */
char *tacho_text_within (const char *name, gsize max_bytes);

/* Appends @name as a quoted JSON string that is also safe inside an HTML script element.
 * Invalid bytes become the four characters \xNN. */
void tacho_append_json_string (GString *out, const char *name);

/* Ends @text before @suffix if it has that, and says whether it had. */
gboolean tacho_cut_suffix (char *text, const char *suffix);
