/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "import/text-lines.h"

#include "base/error.h"
#include "import/unwrap.h"

#define UTF8_MARK "\xef\xbb\xbf"
#define MAX_LINES_NAMED 10
#define LINES_PER_TICK 256

void
tacho_text_lines_init (TachoTextLines *self, const TachoImportJob *job)
{
  *self = (TachoTextLines){
    .job = job,
    .line = g_string_new (NULL),
    .bad_numbers = g_string_new (NULL),
    .utf8 = tacho_unwrap_utf16 (job->stream),
  };
  self->stream = self->utf8 != NULL ? self->utf8 : job->stream;
}

void
tacho_text_lines_clear (TachoTextLines *self)
{
  g_clear_pointer (&self->utf8, tacho_stream_free);
  g_string_free (self->line, TRUE);
  g_string_free (self->bad_numbers, TRUE);
}

/* Stops early once the line is longer than the limit. */
static gboolean
read_line (TachoTextLines *self)
{
  while (self->line->len <= TACHO_MAX_TEXT_LINE)
    {
      TachoCursor ahead = tacho_stream_peek (self->stream, 1);
      const guint8 *end = ahead.at;

      /* A line that a failure interrupted may have lost a part of a name or of a count. */
      if (tacho_cursor_left (&ahead) == 0)
        return self->line->len > 0 && tacho_stream_get_error (self->stream) == NULL;
      while (end < ahead.end && *end != '\n' && *end != '\r')
        end++;
      g_string_append_len (self->line, (const char *) ahead.at, end - ahead.at);
      tacho_stream_skip (self->stream, (guint64) (end - ahead.at));
      if (end < ahead.end)
        {
          ahead = tacho_stream_peek (self->stream, 2);
          tacho_stream_skip (self->stream, tacho_cursor_u16 (&ahead) == ('\n' << 8 | '\r') ? 2 : 1);
          break;
        }
    }
  return TRUE;
}

gboolean
tacho_text_lines_next (TachoTextLines *self, GError **error)
{
  g_string_truncate (self->line, 0);
  if (++self->number % LINES_PER_TICK == 0)
    tacho_import_job_tick (self->job);
  if (!read_line (self))
    return FALSE;
  if (self->line->len > TACHO_MAX_TEXT_LINE)
    {
      tacho_fail (error, TACHO_ERROR_LIMIT, "it is longer than the limit of %d bytes",
                  TACHO_MAX_TEXT_LINE);
      return tacho_text_lines_blame (self, error);
    }
  /* Files that were joined have a mark before each part. */
  if (g_str_has_prefix (self->line->str, UTF8_MARK))
    g_string_erase (self->line, 0, strlen (UTF8_MARK));
  return TRUE;
}

void
tacho_text_lines_reject (TachoTextLines *self, const char *problem)
{
  if (self->n_bad++ == 0)
    {
      self->first_bad = self->number;
      self->first_problem = problem;
    }
  else if (self->n_bad <= MAX_LINES_NAMED)
    g_string_append_printf (self->bad_numbers, ", line %" G_GUINT64_FORMAT, self->number);
}

gboolean
tacho_text_lines_blame (const TachoTextLines *self, GError **error)
{
  g_prefix_error (error, "%s: line %" G_GUINT64_FORMAT ": ", self->job->name, self->number);
  return FALSE;
}

void
tacho_text_lines_add_notes (const TachoTextLines *self, TachoWriter *writer, const char *advice)
{
  const GError *failure = tacho_stream_get_error (self->stream);
  g_autofree char *more =
      self->n_bad > MAX_LINES_NAMED
          ? g_strdup_printf (" and %" G_GUINT64_FORMAT " more", self->n_bad - MAX_LINES_NAMED)
          : g_strdup ("");

  if (self->n_bad > 0)
    tacho_import_note (writer, "bad-lines",
                       "%s: left out line %" G_GUINT64_FORMAT " (it %s)%s%s; %s", self->job->name,
                       self->first_bad, self->first_problem, self->bad_numbers->str, more, advice);
  if (failure != NULL)
    tacho_import_note (writer, "cut",
                       "%s: %s at line %" G_GUINT64_FORMAT "; this is what came before",
                       self->job->name, failure->message, self->number);
}
