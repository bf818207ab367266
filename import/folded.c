/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "import/folded.h"

#include "base/error.h"
#include "import/folded-fractions.h"
#include "import/folded-stack.h"
#include "import/unwrap.h"

#include <math.h>

#define DIGITS "0123456789"
#define UTF8_MARK "\xef\xbb\xbf"
#define MAX_DICT_SIZE (64 * 1024 * 1024) /* then the next lines get a new one */
#define MAX_LINES_NAMED 10
#define MAX_BAD_SURPLUS 1000 /* of bad lines over good ones, before giving up early */
#define SNIFF_SIZE 16        /* binary formats have a zero byte this early */
#define LINES_PER_TICK 256

typedef struct
{
  const TachoImportJob *job;
  TachoStream *stream;
  TachoDict *dict;
  TachoWriter *writer;
  GString *line;
  guint64 line_number;
  guint64 total;
  TachoFractions fractions;

  guint64 n_good;
  guint64 n_two_counts; /* of the good ones */
  guint64 n_bad;
  GString *bad_numbers;
  guint64 first_bad;
  const char *first_problem;
} Folded;

static gboolean
is_blank (char c)
{
  return c == ' ' || c == '\t';
}

/* Lines end in LF, CRLF or CR. Stops early once the line is longer than the limit. */
static gboolean
read_line (Folded *self)
{
  g_string_truncate (self->line, 0);
  self->line_number++;
  while (self->line->len <= TACHO_FOLDED_MAX_LINE)
    {
      TachoCursor ahead = tacho_stream_peek (self->stream, 1);
      const guint8 *end = ahead.at;

      /* A line that a failure interrupted may have lost digits of its count. */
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

/* Cuts blanks off the end of @text, and returns where its last word starts. */
static char *
last_word (char *text)
{
  char *end = text + strlen (text);

  while (end > text && is_blank (end[-1]))
    *--end = '\0';
  while (end > text && !is_blank (end[-1]))
    end--;
  return end;
}

/* Collapsers of timed profiles write fractions: 0.4, .5 or 1e-05. A count that is too large
 * saturates. */
static gboolean
parse_count (Folded *self, const char *word, TachoEvent *event)
{
  const char *point = word + strspn (word, DIGITS);
  const char *fraction = *point == '.' ? point + 1 : point;
  char *end;
  double value;

  if (point > word && fraction[strspn (fraction, "0")] == '\0')
    {
      event->sample.count = MIN (g_ascii_strtoull (word, NULL, 10), TACHO_FOLDED_MAX_TOTAL + 1);
      event->sample.weight = event->sample.count;
      self->fractions.total += (double) event->sample.count;
      return TRUE;
    }
  if ((point == word && *word != '.') || word[strspn (word, DIGITS ".eE+-")] != '\0')
    return FALSE;
  value = g_ascii_strtod (word, &end);
  if (*end != '\0')
    return FALSE;
  if (value > (double) TACHO_FOLDED_MAX_TOTAL)
    event->sample.count = TACHO_FOLDED_MAX_TOTAL + 1;
  else if (isnormal (value))
    tacho_fractions_put (&self->fractions, value, event);
  return TRUE;
}

static void
skip_bad_line (Folded *self, const char *problem)
{
  if (self->n_bad++ == 0)
    {
      self->first_bad = self->line_number;
      self->first_problem = problem;
    }
  else if (self->n_bad <= MAX_LINES_NAMED)
    g_string_append_printf (self->bad_numbers, ", line %" G_GUINT64_FORMAT, self->line_number);
}

static gboolean
add_total (Folded *self, char *stack, TachoEvent *event, GError **error)
{
  self->total += event->sample.count;
  if (self->total > TACHO_FOLDED_MAX_TOTAL)
    return tacho_fail (error, TACHO_ERROR_LIMIT,
                       "the counts add up to more than the limit of 2^62");
  if (tacho_dict_size (self->dict) > MAX_DICT_SIZE)
    {
      TachoDict *full = self->dict;

      self->dict = tacho_dict_new ();
      tacho_writer_set_dict (self->writer, self->dict);
      tacho_dict_unref (full);
    }
  if (!tacho_folded_parse_stack (stack, self->dict, event, error))
    return FALSE;
  event->sample.kind = tacho_dict_add_string (self->dict, "samples");
  tacho_writer_add (self->writer, event);
  return TRUE;
}

/* Fails only past a limit. */
static gboolean
add_line (Folded *self, GError **error)
{
  char *text = self->line->str;
  gboolean has_zero = strlen (text) < self->line->len;
  TachoEvent event = { .type = TACHO_EVENT_SAMPLE };
  char *word;

  if (self->line->len > TACHO_FOLDED_MAX_LINE)
    return tacho_fail (error, TACHO_ERROR_LIMIT, "it is longer than the limit of %d bytes",
                       TACHO_FOLDED_MAX_LINE);
  /* Files that were joined have a mark before each part. */
  if (g_str_has_prefix (text, UTF8_MARK))
    text += strlen (UTF8_MARK);
  word = last_word (text);
  if (has_zero)
    skip_bad_line (self, "holds a zero byte");
  else if (*word == '\0' || text[strspn (text, " \t")] == '#')
    return TRUE;
  else if (word == text || !parse_count (self, word, &event))
    skip_bad_line (self, "does not end in a space and a count");
  else
    {
      *word = '\0';
      word = last_word (text);
      self->n_good++;
      self->n_two_counts += word > text && word[strspn (word, DIGITS)] == '\0';
      return event.sample.count == 0 ||
             add_total (self, text + strspn (text, " \t"), &event, error);
    }
  return TRUE;
}

static void
add_notes (Folded *self)
{
  const GError *failure = tacho_stream_get_error (self->stream);
  const char *name = self->job->name;

  if (self->n_bad > MAX_LINES_NAMED)
    g_string_append_printf (self->bad_numbers, " and %" G_GUINT64_FORMAT " more",
                            self->n_bad - MAX_LINES_NAMED);
  if (self->n_bad > 0)
    tacho_import_note (self->writer, "bad-lines",
                       "%s: left out line %" G_GUINT64_FORMAT " (it %s)%s; a line should read "
                       "'name;caller;callee 12'",
                       name, self->first_bad, self->first_problem, self->bad_numbers->str);
  if (self->n_good > 1 && self->n_two_counts == self->n_good)
    tacho_import_note (
        self->writer, "two-counts",
        "%s: every line ends in two numbers, and only the last was taken as the count; to "
        "compare two profiles, give both to 'tacho diff'",
        name);
  if (failure != NULL)
    tacho_import_note (self->writer, "cut",
                       "%s: %s at line %" G_GUINT64_FORMAT "; this is what came before", name,
                       failure->message, self->line_number);
}

static gboolean
read_lines (Folded *self, GError **error)
{
  const char *name = self->job->name;

  while (self->n_bad <= self->n_good + MAX_BAD_SURPLUS && read_line (self))
    {
      if (!add_line (self, error))
        {
          g_prefix_error (error, "%s: line %" G_GUINT64_FORMAT ": ", name, self->line_number);
          return FALSE;
        }
      if (self->line_number % LINES_PER_TICK == 0)
        tacho_import_job_tick (self->job);
    }
  if (self->n_bad > self->n_good)
    return tacho_fail (error, TACHO_ERROR_CORRUPT,
                       "%s is not a capture, perf.data or folded stacks: line %" G_GUINT64_FORMAT
                       " %s, as in 'name;caller;callee 12'",
                       name, self->first_bad, self->first_problem);
  if (self->n_good == 0 && tacho_stream_get_error (self->stream) != NULL)
    return tacho_fail (error, TACHO_ERROR_CORRUPT, "%s: %s", name,
                       tacho_stream_get_error (self->stream)->message);
  if (self->n_good == 0)
    return tacho_fail (error, TACHO_ERROR_CORRUPT,
                       "%s holds no stacks, only blank lines and comments", name);
  add_notes (self);
  return TRUE;
}

gboolean
tacho_folded_convert (const TachoImportJob *job, int fd, GError **error)
{
  g_autoptr (TachoStream) utf8 = tacho_unwrap_utf16 (job->stream);
  g_autoptr (GString) line = g_string_new (NULL);
  g_autoptr (GString) bad_numbers = g_string_new (NULL);
  Folded self = {
    .job = job,
    .stream = utf8 != NULL ? utf8 : job->stream,
    .line = line,
    .bad_numbers = bad_numbers,
  };
  TachoCursor start = tacho_stream_peek (self.stream, SNIFF_SIZE);
  gboolean done = FALSE;

  if (memchr (start.at, 0, MIN (tacho_cursor_left (&start), SNIFF_SIZE)) != NULL)
    return tacho_fail (error, TACHO_ERROR_CORRUPT,
                       "%s is not a capture, perf.data or folded stacks", job->name);
  self.dict = tacho_dict_new ();
  self.writer = tacho_writer_new (fd, self.dict, error);
  if (self.writer != NULL)
    {
      tacho_writer_set_meta (self.writer, "source", "folded");
      tacho_writer_set_meta (self.writer, "clock", "none");
      tacho_writer_set_meta (self.writer, "event", "samples");
      done = read_lines (&self, error) && tacho_writer_finish (self.writer, error);
      tacho_writer_free (self.writer);
    }
  tacho_dict_unref (self.dict);
  return done && tacho_fractions_settle (&self.fractions, fd, error);
}
