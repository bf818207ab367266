/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/text.h"

#include <string.h>

static gboolean
is_valid (gunichar c)
{
  return c != (gunichar) -1 && c != (gunichar) -2;
}

static gboolean
is_control (gunichar c)
{
  return c < 0x20 || (c >= 0x7f && c < 0xa0) || (c >= 0x2028 && c <= 0x202e) ||
         (c >= 0x2066 && c <= 0x2069) || c == 0xfffe || c == 0xffff;
}

static gunichar
next_character (const char *at, gsize *size)
{
  gunichar c = (guchar) *at < 0x80 ? (gunichar) *at : g_utf8_get_char_validated (at, -1);

  *size = is_valid (c) ? (gsize) (g_utf8_next_char (at) - at) : 1;
  return c;
}

static void
append_character (GString *out, const char *at, gsize size)
{
  for (gsize i = 0; i < size; i++)
    g_string_append_c (out, at[i]);
}

void
tacho_append_text (GString *out, const char *name, const char *also)
{
  gsize size = 0;

  /* Most names are plain from end to end. */
  while (also == NULL && g_ascii_isprint (name[size]))
    size++;
  g_string_append_len (out, name, (gssize) size);
  for (const char *at = name + size; *at != '\0'; at += size)
    {
      gunichar c = next_character (at, &size);

      if (!is_valid (c) || is_control (c) || (also != NULL && strchr (also, *at) != NULL))
        for (gsize i = 0; i < size; i++)
          g_string_append_printf (out, "\\x%02x", (guchar) at[i]);
      else
        append_character (out, at, size);
    }
}

char *
tacho_text (const char *name)
{
  GString *out = g_string_new (NULL);

  tacho_append_text (out, name, NULL);
  return g_string_free (out, FALSE);
}

char *
tacho_text_within (const char *name, gsize max_bytes)
{
  char *text = tacho_text (name);

  if (strlen (text) > max_bytes)
    memcpy (g_utf8_prev_char (text + max_bytes - strlen ("...") + 1), "...", sizeof "...");
  return text;
}

void
tacho_append_json_string (GString *out, const char *name)
{
  gsize size;

  g_string_append_c (out, '"');
  for (const char *at = name; *at != '\0'; at += size)
    {
      gunichar c = next_character (at, &size);

      if (!is_valid (c))
        g_string_append_printf (out, "\\\\x%02x", (guchar) *at);
      else if (c == '"' || c == '\\')
        g_string_append_printf (out, "\\%c", *at);
      else if (is_control (c) || (c == '<' && (at[1] == '/' || at[1] == '!')))
        g_string_append_printf (out, "\\u%04x", c);
      else
        append_character (out, at, size);
    }
  g_string_append_c (out, '"');
}

gboolean
tacho_cut_suffix (char *text, const char *suffix)
{
  if (!g_str_has_suffix (text, suffix))
    return FALSE;
  text[strlen (text) - strlen (suffix)] = '\0';
  return TRUE;
}
