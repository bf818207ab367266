/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/output/json.h"

#include "base/text.h"

static void
start_value (TachoJson *self, const char *key)
{
  if (self->after_value)
    g_string_append_c (self->out, ',');
  if (key != NULL)
    {
      tacho_append_json_string (self->out, key);
      g_string_append_c (self->out, ':');
    }
  self->after_value = TRUE;
}

void
tacho_json_open (TachoJson *self, const char *key, char bracket)
{
  start_value (self, key);
  g_string_append_c (self->out, bracket);
  self->after_value = FALSE;
}

void
tacho_json_close (TachoJson *self, char bracket)
{
  g_string_append_c (self->out, bracket);
  self->after_value = TRUE;
}

void
tacho_json_finish (TachoJson *self)
{
  g_string_append (self->out, "}\n");
  self->after_value = FALSE;
}

void
tacho_json_raw (TachoJson *self, const char *key, const char *text)
{
  start_value (self, key);
  g_string_append (self->out, text);
}

void
tacho_json_string (TachoJson *self, const char *key, const char *value)
{
  tacho_json_raw (self, key, value != NULL ? "" : "null");
  if (value != NULL)
    tacho_append_json_string (self->out, value);
}

void
tacho_json_name (TachoJson *self, const char *key, const char *value)
{
  tacho_json_string (self, key, value != NULL && *value != '\0' ? value : NULL);
}

void
tacho_json_int (TachoJson *self, const char *key, gint64 value)
{
  char text[24];

  g_snprintf (text, sizeof text, "%" G_GINT64_FORMAT, value);
  tacho_json_raw (self, key, text);
}

void
tacho_json_uint (TachoJson *self, const char *key, guint64 value)
{
  char text[24];

  g_snprintf (text, sizeof text, "%" G_GUINT64_FORMAT, value);
  tacho_json_raw (self, key, text);
}

void
tacho_json_double (TachoJson *self, const char *key, double value)
{
  char text[G_ASCII_DTOSTR_BUF_SIZE];

  tacho_json_raw (self, key, g_ascii_formatd (text, sizeof text, "%.9g", value));
}

void
tacho_json_bool (TachoJson *self, const char *key, gboolean value)
{
  tacho_json_raw (self, key, value ? "true" : "false");
}

void
tacho_json_address (TachoJson *self, const char *key, guint64 value)
{
  char text[24];

  g_snprintf (text, sizeof text, "\"0x%" G_GINT64_MODIFIER "x\"", value);
  tacho_json_raw (self, key, text);
}
