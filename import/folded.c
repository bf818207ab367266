/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "import/folded.h"

#include "base/error.h"
#include "import/folded-fractions.h"
#include "import/folded-stack.h"

#include <math.h>

#define DIGITS "0123456789"
#define MAX_BAD_SURPLUS 1000 /* of bad lines over good ones, before giving up early */
#define SNIFF_SIZE 16        /* binary formats have a zero byte this early */

typedef struct
{
  TachoTextLines *lines;
  TachoDict *dict;
  TachoWriter *writer;
  guint64 total;
  TachoFractions fractions;

  guint64 n_good;
  guint64 n_two_counts; /* of the good ones */
} Folded;

static gboolean
is_blank (char c)
{
  return c == ' ' || c == '\t';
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

static gboolean
add_total (Folded *self, char *stack, TachoEvent *event, GError **error)
{
  self->total += event->sample.count;
  if (self->total > TACHO_FOLDED_MAX_TOTAL)
    return tacho_fail (error, TACHO_ERROR_LIMIT,
                       "the counts add up to more than the limit of 2^62");
  tacho_import_renew_dict (self->writer, &self->dict);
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
  char *text = self->lines->line->str;
  gboolean has_zero = strlen (text) < self->lines->line->len;
  TachoEvent event = { .type = TACHO_EVENT_SAMPLE };
  char *word;

  word = last_word (text);
  if (has_zero)
    tacho_text_lines_reject (self->lines, "holds a zero byte");
  else if (*word == '\0' || text[strspn (text, " \t")] == '#')
    return TRUE;
  else if (word == text || !parse_count (self, word, &event))
    tacho_text_lines_reject (self->lines, "does not end in a space and a count");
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
  tacho_text_lines_add_notes (self->lines, self->writer,
                              "a line should read 'name;caller;callee 12'");
  if (self->n_good > 1 && self->n_two_counts == self->n_good)
    tacho_import_note (
        self->writer, "two-counts",
        "%s: every line ends in two numbers, and only the last was taken as the count; to "
        "compare two profiles, give both to 'tacho diff'",
        self->lines->job->name);
}

static gboolean
read_lines (Folded *self, GError **error)
{
  TachoTextLines *lines = self->lines;
  const char *name = lines->job->name;
  GError *failure = NULL;

  while (lines->n_bad <= self->n_good + MAX_BAD_SURPLUS && tacho_text_lines_next (lines, &failure))
    if (!add_line (self, error))
      return tacho_text_lines_blame (lines, error);
  if (failure != NULL)
    {
      g_propagate_error (error, failure);
      return FALSE;
    }
  if (lines->n_bad > self->n_good)
    return tacho_fail (error, TACHO_ERROR_CORRUPT,
                       "%s is " TACHO_NO_KNOWN_FORMAT ": line %" G_GUINT64_FORMAT
                       " %s, as in 'name;caller;callee 12'",
                       name, lines->first_bad, lines->first_problem);
  if (self->n_good == 0 && tacho_stream_get_error (lines->stream) != NULL)
    return tacho_fail (error, TACHO_ERROR_CORRUPT, "%s: %s", name,
                       tacho_stream_get_error (lines->stream)->message);
  if (self->n_good == 0)
    return tacho_fail (error, TACHO_ERROR_CORRUPT,
                       "%s holds no stacks, only blank lines and comments", name);
  add_notes (self);
  return TRUE;
}

gboolean
tacho_folded_convert (TachoTextLines *lines, int fd, GError **error)
{
  Folded self = { .lines = lines };
  TachoCursor start = tacho_stream_peek (lines->stream, SNIFF_SIZE);
  gboolean done = FALSE;

  if (memchr (start.at, 0, MIN (tacho_cursor_left (&start), SNIFF_SIZE)) != NULL)
    return tacho_fail (error, TACHO_ERROR_CORRUPT, "%s is " TACHO_NO_KNOWN_FORMAT,
                       lines->job->name);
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
