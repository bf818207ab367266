/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/protocol/clone-suffix.h"

#include <string.h>

static gboolean
is_word (const char *text, const char *const *words)
{
  gsize length = strcspn (text, ".");

  for (; *words != NULL; words++)
    if (strlen (*words) == length && memcmp (text, *words, length) == 0)
      return TRUE;
  return FALSE;
}

static gboolean
is_number (const char *text)
{
  gsize length = strspn (text, "0123456789");

  return length > 0 && (text[length] == '\0' || text[length] == '.');
}

/* In Zig a dot joins the parts of a name, so "Tree.clone" is a function. A compiler's "clone" is
 * always followed by a number, with which no name starts. */
gsize
tacho_length_without_clone_suffix (const char *symbol)
{
  static const char *const numbered[] = {
    "isra",     "part",        "constprop", "clone",  "llvm",
    "lto_priv", "specialized", "__uniq",    "__part", NULL,
  };
  static const char *const plain[] = { "cold", "warm", "localalias", "argelim", NULL };
  const char *first = *symbol != '\0' ? strchr (symbol + 1, '.') : NULL;

  for (const char *dot = first; dot != NULL; dot = strchr (dot + 1, '.'))
    {
      const char *next = dot + 1 + strcspn (dot + 1, ".");

      /* Legacy Rust symbols spell "::" as "..", as in "<a..cold..B as C>". */
      if (dot[-1] == '.')
        continue;
      if ((is_word (dot + 1, plain) &&
           (*next == '\0' || is_number (next + 1) || is_word (next + 1, plain) ||
            is_word (next + 1, numbered))) ||
          (dot == first && is_number (dot + 1)) ||
          (*next == '.' && is_word (dot + 1, numbered) && is_number (next + 1)))
        return (gsize) (dot - symbol);
    }
  return strlen (symbol);
}
