/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/kind.h"

#include <string.h>

/* A tracepoint has a colon too, as in "sched:sched_switch". */
static gsize
length_without_modifiers (const char *kind)
{
  const char *colon = strrchr (kind, ':');

  if (colon != NULL && colon[1 + strspn (colon + 1, "ukhIGHpPSDWeb")] == '\0')
    return (gsize) (colon - kind);
  return strlen (kind);
}

gboolean
tacho_kind_matches (const char *kind, const char *name)
{
  const char *slash = strchr (kind, '/');
  gsize length = strlen (name);

  if (g_str_has_prefix (kind, name) &&
      (kind[length] == '\0' || kind[length] == '/' || length_without_modifiers (kind) == length))
    return TRUE;
  return slash != NULL && g_str_has_prefix (slash + 1, name) && slash[1 + length] != '\0' &&
         strchr ("/,:", slash[1 + length]) != NULL;
}

gboolean
tacho_kinds_are_alike (const char *a, const char *b)
{
  gsize length = length_without_modifiers (a);

  return length == length_without_modifiers (b) && memcmp (a, b, length) == 0;
}
