/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/views/source-file.h"

#include "capture/source-stamp.h"
#include "report/find-function.h"
#include "report/namesakes.h"
#include "report/quality.h"

#include <string.h>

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

/* A file in a folder that the user named is as a rule a fresh checkout, whose times say nothing. */
static TachoSourceMatch
judge (const TachoSourceFile *file, const TachoSourceClues *clues, gboolean is_named)
{
  gint64 built_ns = G_MAXINT64;

  if (tacho_stamp_is_md5 (clues->stamp))
    {
      g_autofree char *stamp = tacho_stamp_new_for_source (file);

      return g_str_equal (stamp, clues->stamp) ? TACHO_SOURCE_SAME : TACHO_SOURCE_DIFFERENT;
    }
  tacho_stamp_get_time (clues->stamp, &built_ns);
  built_ns = MIN (built_ns, clues->recorded_ns);
  if (is_named || built_ns == G_MAXINT64)
    return TACHO_SOURCE_UNCHECKED;
  if (file->changed_ns > built_ns)
    return TACHO_SOURCE_NEWER;
  return file->changed_ns <= clues->started_ns ? TACHO_SOURCE_SAME : TACHO_SOURCE_UNCHECKED;
}

/* The last part of a qualified name; "" for such as <lambda>. */
static const char *
find_own_name (const char *function)
{
  const char *name = function + strlen (function);

  while (name > function && (g_ascii_isalnum (name[-1]) || name[-1] == '_' || (name[-1] & 0x80)))
    name--;
  return name;
}

/* A class of PHP's can give a trait's method a name that no definition has. */
static gboolean
may_be_alias (const GPtrArray *lines, const TachoSourceClues *clues)
{
  g_autofree char *definition = g_strconcat ("function ", find_own_name (clues->function), NULL);

  for (guint i = 0; i < lines->len; i++)
    if (strstr (lines->pdata[i], definition) != NULL)
      return FALSE;
  return strstr (clues->function, "::") != NULL && clues->definition_line <= lines->len &&
         strstr (lines->pdata[clues->definition_line - 1], "function ") != NULL;
}

/* Python's definitions start at their decorators. */
static gboolean
has_definition (const GPtrArray *lines, const TachoSourceClues *clues)
{
  const char *name = clues->definition_line != 0 ? find_own_name (clues->function) : "";
  gboolean is_decorated = FALSE;

  for (guint32 i = clues->definition_line - 1; *name != '\0' && i < lines->len; i++)
    {
      const char *line = (const char *) lines->pdata[i] + strspn (lines->pdata[i], " ");

      is_decorated |= *line == '@';
      if (*line != '@' && strstr (line, name) != NULL)
        return TRUE;
      if (!is_decorated || g_str_has_prefix (line, "def ") || g_str_has_prefix (line, "async def "))
        break;
    }
  return *name == '\0' || may_be_alias (lines, clues);
}

/* A sum shows that the program's maker knew the text already. */
static gboolean
may_hand_on (const TachoSourceFile *file, const TachoSourceClues *clues, gboolean is_in_named_dir)
{
  return file->is_public || tacho_stamp_is_md5 (clues->stamp) || is_in_named_dir;
}

/* Takes the file at @end, below @dir if there is one, if it is a better match than the one at hand.
 */
static void
try_file (TachoSource *self, const char *dir, const char *end, const TachoSourceClues *clues)
{
  const gboolean is_named = dir != NULL;
  g_autofree char *path = is_named ? g_build_filename (dir, end, NULL) : g_strdup (end);
  g_autoptr (TachoSourceFile) file =
      self->match < TACHO_SOURCE_UNCHECKED ? tacho_source_file_read (path) : NULL;
  g_autoptr (GPtrArray) lines = NULL;
  TachoSourceMatch match;

  if (file == NULL)
    return;
  if (clues->is_handed_on && !may_hand_on (file, clues, is_named && strstr (end, "../") == NULL))
    {
      self->is_private = TRUE;
      return;
    }
  lines = split_lines (file->text, file->size);
  match = clues->last_line <= lines->len && has_definition (lines, clues)
              ? judge (file, clues, is_named)
              : TACHO_SOURCE_DIFFERENT;
  if (match <= self->match)
    return;
  g_free (self->path);
  *self = (TachoSource){ match, g_strdup (path),
                         match >= TACHO_SOURCE_UNCHECKED ? g_steal_pointer (&lines) : NULL, FALSE };
}

TachoSource *
tacho_source_load (const TachoSourceClues *clues, const char *const *dirs)
{
  TachoSource *self = g_new0 (TachoSource, 1);

  for (; dirs != NULL && *dirs != NULL; dirs++)
    for (const char *end = clues->path; *end != '\0'; end = strchrnul (end + 1, '/'))
      try_file (self, *dirs, end, clues);
  try_file (self, NULL, clues->path, clues);
  return self;
}

void
tacho_source_free (TachoSource *self)
{
  g_clear_pointer (&self->lines, g_ptr_array_unref);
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
  const char *name = find_own_name (bare);
  g_autofree char *pattern = NULL;
  g_autoptr (GRegex) regex = NULL;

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

/* The last line that is indented further than the line @start, or the brace that closes those. */
static guint32
find_block_end (const TachoSource *self, guint32 start, guint32 last)
{
  gsize indent = strspn (line_at (self, start), " ");
  guint32 end = last;

  for (guint32 number = last + 1; number <= self->lines->len && number - last < SEARCHED_LINES;
       number++)
    {
      const char *line = line_at (self, number);
      gsize own_indent = strspn (line, " ");

      if (line[own_indent] != '\0' && own_indent <= indent)
        return own_indent == indent && line[own_indent] == '}' ? number : end;
      if (line[own_indent] != '\0')
        end = number;
    }
  return end;
}

void
tacho_source_widen (const TachoSource *self, const TachoSourceClues *clues, guint32 *first,
                    guint32 *last)
{
  guint32 start = clues->definition_line, end = 0;

  if (start != 0 && start <= *first && *find_own_name (clues->function) != '\0')
    end = find_block_end (self, start, *last);
  else if ((start = find_start (self, clues->function, *first)) != 0)
    end = find_end (self, start, *last);
  *first = start != 0 ? start : MAX (*first, CONTEXT_LINES + 1) - CONTEXT_LINES;
  *last = end != 0 ? end : MIN (*last + CONTEXT_LINES, self->lines->len);
}

/* An interpreter reads a file at any time from its start on, which a capture has only for a
 * command. A relative path is from a folder that the capture does not name. */
static gint64
find_earliest_reading (const TachoProfile *profile, const char *source)
{
  const GPtrArray *readers = tacho_merge_get_readers (profile->merge);

  if (readers->len != 1 || *source != '/' ||
      g_strcmp0 (tacho_reader_get_meta (readers->pdata[0], "target_kind"), "command") != 0)
    return G_MININT64;
  return tacho_reader_get_extent (readers->pdata[0]).first_ns;
}

TachoSourceClues
tacho_source_gather_clues (const TachoProfile *profile, const TachoLine *last)
{
  const TachoFunction *function = tacho_frames_get_function (profile->frames, last->function);
  const char *line = tacho_place_parse (function->declared).line;
  TachoCode code = tacho_marks_get_code (function->marks);
  gboolean is_interpreted = code == TACHO_CODE_PYTHON || code == TACHO_CODE_PHP;

  return (TachoSourceClues){
    .path = last->line != 0 ? last->source : "",
    .stamp = last->stamp,
    .recorded_ns = tacho_quality_has_clock (profile->merge) ? profile->extent.last_ns : G_MAXINT64,
    .last_line = last->line,
    .function = function->plain_name,
    .definition_line =
        is_interpreted && *line != '\0' ? (guint32) g_ascii_strtoull (line + 1, NULL, 10) : 0,
    .started_ns = tacho_marks_get_language (function->marks) != NULL
                      ? find_earliest_reading (profile, last->source)
                      : G_MAXINT64,
  };
}
