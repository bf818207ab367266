/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/source.h"

#include "base/clock.h"
#include "base/io.h"
#include "report/lookup.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#define TAB_WIDTH 8
#define CONTEXT_LINES 3
#define SEARCHED_LINES 60

static GPtrArray *
split_lines (const char *text, gsize size)
{
  GPtrArray *lines = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (GString) line = g_string_new (NULL);

  for (gsize i = g_str_has_prefix (text, "\xef\xbb\xbf") ? 3 : 0; i < size; i++)
    {
      if (text[i] == '\t')
        g_string_append_printf (line, "%*s", (int) (TAB_WIDTH - line->len % TAB_WIDTH), "");
      else if (text[i] != '\n')
        g_string_append_c (line, text[i]);
      if (text[i] == '\n' || i + 1 == size)
        {
          g_ptr_array_add (lines, g_strchomp (g_strdup (line->str)));
          g_string_truncate (line, 0);
        }
    }
  return lines;
}

static TachoSource *
load_file (const char *path)
{
  tacho_autofd int fd = -1;
  g_autofree char *text = NULL;
  TachoSource *self;
  struct stat status;
  gssize size;

  /* Looked at first, since opening a device can have effects. */
  if (stat (path, &status) != 0 || !S_ISREG (status.st_mode) || status.st_size == 0 ||
      status.st_size > TACHO_MAX_SOURCE_SIZE ||
      (fd = open (path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)) < 0)
    return NULL;
  text = g_malloc0 ((gsize) status.st_size + 1);
  size = tacho_pread_all (fd, text, (gsize) status.st_size, 0);
  if (size < 0)
    return NULL;
  self = g_new (TachoSource, 1);
  self->path = g_strdup (path);
  self->lines = split_lines (text, (gsize) size);
  self->modified_ns =
      CLAMP (status.st_mtim.tv_sec, 0, G_MAXUINT32) * TACHO_NS_PER_SECOND + status.st_mtim.tv_nsec;
  return self;
}

TachoSource *
tacho_source_load (const char *path, const char *const *dirs)
{
  for (; dirs != NULL && *dirs != NULL; dirs++)
    for (const char *end = path; *end != '\0'; end = strchrnul (end + 1, '/'))
      {
        g_autofree char *candidate = g_build_filename (*dirs, end, NULL);
        TachoSource *self = load_file (candidate);

        if (self != NULL)
          return self;
      }
  return load_file (path);
}

void
tacho_source_free (TachoSource *self)
{
  g_ptr_array_unref (self->lines);
  g_free (self->path);
  g_free (self);
}

static const char *
line_at (const TachoSource *self, guint32 number)
{
  return self->lines->pdata[number - 1];
}

/* The line at or above @first that starts the definition, or 0. A call has the name too, but
 * ends in a semicolon. */
static guint32
find_start (const TachoSource *self, const char *function, guint32 first)
{
  g_autofree char *bare = tacho_strip_function_name (function);
  const char *name = bare + strlen (bare);
  g_autofree char *pattern = NULL;
  g_autoptr (GRegex) regex = NULL;

  while (name > bare && (g_ascii_isalnum (name[-1]) || name[-1] == '_'))
    name--;
  pattern = g_strdup_printf ("\\b%.200s *[(<\\[][^;]*$", name);
  regex = g_regex_new (pattern, G_REGEX_RAW, 0, NULL);
  for (guint32 number = first; *name != '\0' && number > 0 && first - number < SEARCHED_LINES;
       number--)
    if (g_regex_match (regex, line_at (self, number), 0, NULL))
      return number;
  return 0;
}

/* The closing brace that is indented no further than the line @start, or 0. */
static guint32
find_end (const TachoSource *self, guint32 start, guint32 last)
{
  gsize indent = strspn (line_at (self, start), " ");

  for (guint32 number = last; number <= self->lines->len && number - last < SEARCHED_LINES;
       number++)
    {
      const char *line = line_at (self, number);

      if (strspn (line, " ") <= indent && line[strspn (line, " ")] == '}')
        return number;
    }
  return 0;
}

void
tacho_source_widen (const TachoSource *self, const char *function, guint32 *first, guint32 *last)
{
  guint32 start = find_start (self, function, *first);
  guint32 end = start != 0 ? find_end (self, start, *last) : 0;

  *first = start != 0 ? start : MAX (*first, CONTEXT_LINES + 1) - CONTEXT_LINES;
  *last = end != 0 ? end : MIN (*last + CONTEXT_LINES, self->lines->len);
}
