/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/formats/html-json.h"

#include "base/text.h"

#define MAX_TEXT_LENGTH 2000

void
tacho_html_add_text (TachoJson *json, const char *key, const char *name)
{
  g_autofree char *text = tacho_text (name);

  if (g_utf8_strlen (text, -1) > MAX_TEXT_LENGTH + 3)
    g_strlcpy (g_utf8_offset_to_pointer (text, MAX_TEXT_LENGTH), "…", sizeof "…");
  tacho_json_string (json, key, text);
}

void
tacho_html_add_texts (TachoJson *json, const char *key, const GPtrArray *texts)
{
  tacho_json_open (json, key, '[');
  for (guint i = 0; i < texts->len; i++)
    tacho_html_add_text (json, NULL, texts->pdata[i]);
  tacho_json_close (json, ']');
}

void
tacho_html_add_pair (TachoJson *json, const char *key, double first, double second)
{
  g_autofree char *text = g_strdup_printf ("[%.17g,%.17g]", first, second);

  tacho_json_raw (json, key, text);
}
