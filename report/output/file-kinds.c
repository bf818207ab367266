/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/output/file-kinds.h"

#include "base/io.h"

#include <zlib.h>

#define START_SIZE (256 * 1024)

typedef struct
{
  TachoFileKind kind;
  const char *format;
  const char *pattern; /* for the start of the file, after any gzip is undone */
} Entry;

static gboolean
matches (const TachoFileKind *kind, int fd)
{
  g_autofree char *start = g_malloc (START_SIZE);
  g_autoptr (GRegex) regex = g_regex_new (
      ((const Entry *) kind)->pattern, G_REGEX_RAW | G_REGEX_DOTALL, G_REGEX_MATCH_ANCHORED, NULL);
  gzFile file = gzdopen (tacho_dup (fd), "r");
  int size = gzread (file, start, START_SIZE);

  gzclose (file);
  return size > 0 && g_regex_match_full (regex, start, size, 0, 0, NULL, NULL);
}

static const Entry entries[] = {
  { { "a capture", matches, TRUE }, "capture", "\\x89TACHO\\r\\n" },
  /* Every whole line ends in a count, but for comments. So does a table of scores, but that has no
   * frames with a semicolon between them. */
  { { "folded stacks", matches, FALSE },
    "folded",
    "(?m)(?=.*?^[^#\\n][^\\n]*?[^\\s;];[^\\s;])"
    "(?!.*?(\\x00|^[^#\\n][^\\n]*+(?<!\\d)\\n))(#[^\\n]*\\n)*[^#\\n][^\\n]* [\\d.]+\\n" },
  { { "a page of tacho", matches, FALSE }, "html", "<!doctype html>.*aria-label=\"tacho\"" },
  { { "a flame graph of tacho", matches, FALSE },
    "svg",
    "<\\?xml[^>]*>\\n<svg [^>]*font-family=\"monospace\"[^>]*fill=\"#1f2126\"" },
  /* A few numbers come first, and then the first type of sample, with its name and its unit. */
  { { "a pprof profile", matches, FALSE },
    "pprof",
    "([\\x48\\x50\\x60\\x68][\\x80-\\xff]*.)*\\x0a[\\x04-\\x06]\\x08.{1,2}\\x10" },
  { { "a speedscope profile", matches, FALSE },
    "speedscope",
    "\\{\"\\$schema\":\"https://www\\.speedscope\\.app/" },
  { { "a Firefox profile of tacho", matches, FALSE },
    "firefox",
    "\\{\"meta\":.*\"importedFrom\":\"tacho\"" },
  { { "a Sysprof capture", matches, FALSE }, "syscap", "\\x5e\\x97\\xca\\xfd" },
  { { "a diff as text", matches, FALSE }, "text", "Before: .*\\nAfter: " },
  { { "a diff as JSON", matches, FALSE }, "json", "\\{\\s*\"before\":\\s*\\{.*\"samples\":" },
};

const TachoFileKind *
tacho_file_kind (const char *format)
{
  for (gsize i = 0; i < G_N_ELEMENTS (entries); i++)
    if (g_str_equal (entries[i].format, format))
      return &entries[i].kind;
  g_error ("the format %s has no kind of file", format);
}
