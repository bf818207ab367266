/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/system/json-strings.h"

#include <string.h>

#define MAX_DEPTH 64

typedef struct
{
  const char *path;
  char *value;
} Search;

/* Returns the closing quote of the string whose text starts at @at, or NULL. */
static const char *
find_quote (const char *at)
{
  while (*(at += strcspn (at, "\"\\")) == '\\' && at[1] != '\0')
    at += 2;
  return *at == '"' ? at : NULL;
}

void
tacho_json_strings_each (const char *text, TachoJsonStringFunc func, gpointer data)
{
  g_autoptr (GString) path = g_string_new (NULL);
  gsize key_starts[MAX_DEPTH];
  guint depth = 0;

  for (const char *at = text; *(at += strcspn (at, "\"{}[]")) != '\0'; at++)
    {
      const char *end = *at == '"' ? find_quote (at + 1) : NULL;
      g_autofree char *string = end != NULL ? g_strndup (at + 1, (gsize) (end - at - 1)) : NULL;
      gboolean is_text = end != NULL && depth > 0;

      if ((*at == '{' || *at == '[') && depth < MAX_DEPTH)
        key_starts[depth++] = g_string_append_c (path, '>')->len;
      else if ((*at == '}' || *at == ']') && depth > 0)
        g_string_truncate (path, key_starts[--depth] - 1);
      else if (is_text && end[1 + strspn (end + 1, " \t\r\n")] == ':')
        g_string_append (g_string_truncate (path, key_starts[depth - 1]),
                         g_strdelimit (string, ">", '\\'));
      else if (!is_text || (strchr (string, '\\') == NULL && !func (path->str, string, data)))
        return;
      at = end != NULL ? end : at;
    }
}

static gboolean
take_if_wanted (const char *path, const char *value, gpointer data)
{
  Search *search = data;

  if (g_str_equal (path, search->path))
    search->value = g_strdup (value);
  return search->value == NULL;
}

char *
tacho_json_strings_find (const char *text, const char *path)
{
  Search search = { path, NULL };

  tacho_json_strings_each (text, take_if_wanted, &search);
  return search.value;
}
