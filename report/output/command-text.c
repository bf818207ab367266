/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/output/command-text.h"

#include "base/text.h"
#include "report/output/terminal-text.h"

#include <string.h>

#define GAP " ... "
#define GAP_WIDTH 5
#define CUT_WIDTH 3 /* of the mark at a cut end */

static gboolean
is_source (const char *word, gsize length)
{
  static const char *const endings[] = {
    ".c",   ".cc",  ".cpp", ".cxx", ".C",  ".m",    ".mm",  ".cu", ".f",
    ".f90", ".F90", ".S",   ".rs",  ".go", ".java", ".jar", ".py", ".php",
    ".js",  ".mjs", ".ts",  ".rb",  ".pl", ".sh",   NULL,
  };
  const char *dot = memrchr (word, '.', length);
  g_autofree char *ending = dot != NULL ? g_strndup (dot, length - (gsize) (dot - word)) : NULL;

  return *word != '-' && ending != NULL && g_strv_contains (endings, ending);
}

/* The first word of @words that is a source file, or NULL. */
static const char *
find_source (const char *words)
{
  for (gsize length; *words != '\0'; words += length + (words[length] == ' '))
    if (is_source (words, length = strcspn (words, " ")))
      return words;
  return NULL;
}

/* The longest end of the text from @start to @end that takes at most @width columns. It begins
 * after a @separator if it can. */
static const char *
find_tail (const char *start, const char *end, int width, char separator)
{
  const char *tail = end, *whole = NULL;

  while (tail > start)
    {
      const char *before = g_utf8_prev_char (tail);

      if ((width -= g_unichar_iswide (g_utf8_get_char (before)) ? 2 : 1) < 0)
        return whole != NULL ? whole : tail;
      tail = before;
      if (tail > start && tail[-1] == separator)
        whole = tail;
    }
  return start;
}

char *
tacho_fit_command (const char *command, int width)
{
  g_autofree char *safe = tacho_text (command);
  g_autofree char *program = NULL;
  g_autofree char *joined = NULL;
  const char *first_end = safe + strcspn (safe, " ");
  const char *slash = memrchr (safe, '/', (gsize) (first_end - safe));
  const char *name = slash != NULL && (*safe == '/' || *safe == '.') ? slash + 1 : safe;
  const char *source, *rest;
  int room;

  if (width == TACHO_UNLIMITED || tacho_text_width (safe) <= width)
    return g_steal_pointer (&safe);
  program = g_strndup (name, (gsize) (first_end - name));
  room = width - tacho_text_width (program) - GAP_WIDTH;
  if (*first_end == '\0' || room <= CUT_WIDTH || tacho_text_width (name) <= width)
    return tacho_fit_text (name, width);

  rest = find_tail (first_end + 1, strchr (safe, '\0'), room, ' ');
  source = find_source (first_end + 1);
  if (source != NULL && source < rest)
    rest = find_tail (source, source + strcspn (source, " "), room - CUT_WIDTH, '/');
  joined = g_strconcat (program, rest == first_end + 1 ? " " : GAP, rest, NULL);
  return tacho_fit_text (joined, width);
}
