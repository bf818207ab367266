/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/names/demangle-llvm.h"

#include "config.h"

#include <stdlib.h>
#include <string.h>

#ifdef TACHO_HAVE_LIBCXXABI

/* It recurses, and has no limit of its own. */
#define MAX_LENGTH 2048

extern char *demangle (const char *symbol, char *buffer, size_t *length,
                       int *status) __asm__("__cxa_demangle");

static char *
demangle_start (const char *symbol, gsize length)
{
  g_autofree char *start = g_strndup (symbol, length);
  char *text = demangle (start, NULL, NULL, NULL);
  char *copy = g_strdup (text);

  free (text);
  return copy;
}

/* It always prints the return type and the parameters. But the start of a function's symbol, up to
 * the end of its name, is a valid symbol too: that of a variable. */
char *
tacho_demangle_with_llvm (const char *symbol, gboolean keep_parameters)
{
  g_autofree char *whole = NULL;
  g_autofree char *name = NULL;
  const char *found;

  if (strlen (symbol) > MAX_LENGTH || (whole = demangle_start (symbol, strlen (symbol))) == NULL)
    return NULL;
  for (const char *end = strchr (symbol, 'E'); end != NULL && name == NULL;
       end = strchr (end + 1, 'E'))
    name = demangle_start (symbol, (gsize) (end + 1 - symbol));
  found = name != NULL ? strstr (whole, name) : NULL;
  if (found == NULL)
    return g_steal_pointer (&whole);
  return keep_parameters ? g_strdup (found) : g_steal_pointer (&name);
}

#else

char *
tacho_demangle_with_llvm (const char *symbol, gboolean keep_parameters)
{
  return NULL;
}

#endif
