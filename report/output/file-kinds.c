/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/output/file-kinds.h"

#include "base/io.h"
#include "capture/reader.h"

#include <zlib.h>

#define START_SIZE (256 * 1024)
#define FEW_SAMPLES 100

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

/* Returns -1 if it cannot be read. */
static int
count_samples (int fd, int limit)
{
  g_autoptr (TachoDict) dict = tacho_dict_new ();
  g_autoptr (TachoReader) reader = tacho_reader_new (fd, "", dict, NULL);
  int count = 0;

  if (reader == NULL)
    return -1;
  tacho_reader_omit_stacks (reader);
  for (const TachoEvent *event; count < limit && (event = tacho_reader_next (reader)) != NULL;)
    count += event->type == TACHO_EVENT_SAMPLE;
  return count;
}

/* A command that fails at once is often tried again, and must not cost the last good capture. */
static gboolean
is_worth_keeping (int fd, int older_fd)
{
  int count = count_samples (fd, FEW_SAMPLES);

  return count < 0 || count == FEW_SAMPLES ||
         count_samples (older_fd, 10 * count + 1) <= 10 * count;
}

static const Entry entries[] = {
  { { "a capture", matches, is_worth_keeping }, "capture", "\\x89TACHO\\r\\n" },
  /* Every whole line ends in a count, but for comments. */
  { { "folded stacks", matches, NULL },
    "folded",
    "(?m)(?!.*?(\\x00|^[^#\\n][^\\n]*+(?<!\\d)\\n))(#[^\\n]*\\n)*[^#\\n][^\\n]* [\\d.]+\\n" },
  { { "a page of tacho", matches, NULL }, "html", "<!doctype html>.*aria-label=\"tacho\"" },
  { { "a flame graph of tacho", matches, NULL },
    "svg",
    "<\\?xml[^>]*>\\n<svg [^>]*font-family=\"monospace\"[^>]*fill=\"#1f2126\"" },
  /* A few numbers come first, and then the first type of sample, with its name and its unit. */
  { { "a pprof profile", matches, NULL },
    "pprof",
    "([\\x48\\x50\\x60\\x68][\\x80-\\xff]*.)*\\x0a[\\x04-\\x06]\\x08.{1,2}\\x10" },
  { { "a speedscope profile", matches, NULL },
    "speedscope",
    "\\{\"\\$schema\":\"https://www\\.speedscope\\.app/" },
  { { "a Firefox profile of tacho", matches, NULL },
    "firefox",
    "\\{\"meta\":.*\"importedFrom\":\"tacho\"" },
  { { "a Sysprof capture", matches, NULL }, "syscap", "\\x5e\\x97\\xca\\xfd" },
  { { "a diff as text", matches, NULL }, "text", "Before: .*\\nAfter: " },
  { { "a diff as JSON", matches, NULL }, "json", "\\{\\s*\"before\":\\s*\\{.*\"samples\":" },
};

const TachoFileKind *
tacho_file_kind (const char *format)
{
  for (gsize i = 0; i < G_N_ELEMENTS (entries); i++)
    if (g_str_equal (entries[i].format, format))
      return &entries[i].kind;
  g_error ("the format %s has no kind of file", format);
}
