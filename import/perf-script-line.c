/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The order of the fields is that of perf_sample__fprintf_start and process_event in perf's
 * builtin-script.c: comm, pid/tid, [cpu], misc, tod, time, period, event, the event's own text, and
 * then address, symbol and file. */
#include "import/perf-script-line.h"

#include "base/clock.h"
#include "base/text.h"
#include "symbolizer/protocol/clone-suffix.h"

#include <string.h>

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"
#define MAX_WORDS 64

/* With the spaces before them. A name is padded to 16 columns, and an id to 5 or 7. */
#define ADDRESS_WIDTH 17
#define PERIOD_WIDTH 10
#define ID_WIDTH 5

typedef struct
{
  const char *start;
  gsize length;
  gsize width;
} Word;

/* Indexes of words; -1 for none. */
typedef struct
{
  Word words[MAX_WORDS];
  int count; /* before the address */
  int ids, cpu, time, period, event, record, address;
  int comm_end;
} Fields;

static gboolean
is_all (Word word, const char *bytes)
{
  return strspn (word.start, bytes) == word.length;
}

static gboolean
is_time (Word word)
{
  gsize whole = strspn (word.start, DIGITS);
  gsize fraction = word.start[whole] == '.' ? strspn (word.start + whole + 1, DIGITS) : 0;

  return whole > 0 && (fraction == 6 || fraction == 9) && word.length == whole + fraction + 2 &&
         word.start[word.length - 1] == ':';
}

static gboolean
is_ids (Word word)
{
  const char *at = word.start + (*word.start == '-');

  if (strspn (at, DIGITS) == 0)
    return FALSE;
  at += strspn (at, DIGITS);
  if (*at == '/')
    at += 1 + strspn (at + 1, "-" DIGITS);
  return at == word.start + word.length;
}

static gboolean
is_cpu (Word word)
{
  return word.length > 2 && *word.start == '[' && word.start[word.length - 1] == ']' &&
         strspn (word.start + 1, "-" DIGITS) == word.length - 2;
}

/* A field of perf's, and not a number within a name. */
static gboolean
is_padded_number (Word word)
{
  return is_cpu (word) || (is_ids (word) && word.width >= ID_WIDTH);
}

static gboolean
is_event (Word word)
{
  return word.length > 1 && word.start[word.length - 1] == ':';
}

static void
split_words (const char *line, Fields *self)
{
  self->count = 0;
  self->ids = self->cpu = self->time = self->period = -1;
  self->event = self->record = self->address = -1;
  for (const char *at = line; self->count < MAX_WORDS;)
    {
      gsize padding = strspn (at, " \t");
      Word word = { at + padding, strcspn (at + padding, " \t"), 0 };

      if (word.length == 0)
        break;
      word.width = padding + word.length;
      if (word.width >= ADDRESS_WIDTH && word.length <= 16 && is_all (word, HEX_DIGITS))
        self->address = self->count;
      if (self->record < 0 && g_str_has_prefix (word.start, "PERF_RECORD_"))
        self->record = self->count;
      self->words[self->count++] = word;
      at += word.width;
    }
  if (self->record >= 0)
    self->address = -1;
  if (self->record >= 0 || self->address >= 0)
    self->count = MAX (self->record, self->address);
}

/* Returns the end of the words that come before these fields. */
static int
find_time_and_event (Fields *self)
{
  const Word *words = self->words;
  int end = self->count;

  for (int i = 0; i < self->count; i++)
    if (is_time (words[i]))
      {
        self->time = end = i++;
        if (i < self->count && is_all (words[i], DIGITS))
          self->period = i++;
        if (i < self->count && is_event (words[i]))
          self->event = i;
        return end;
      }

  /* A thread's name can hold a colon too, as "tmux: server" does. */
  for (int i = 0; i < self->count && self->event < 0; i++)
    if (is_event (words[i]) && (i + 1 == self->count || (i > 0 && is_padded_number (words[i - 1]))))
      self->event = end = i;
  if (end > 0 && words[end - 1].width >= PERIOD_WIDTH && is_all (words[end - 1], DIGITS))
    self->period = --end;
  return end;
}

static void
find_fields (const char *line, Fields *self)
{
  const Word *words = self->words;
  int end;

  split_words (line, self);
  end = find_time_and_event (self);

  /* The date and time of -F +tod, and the letters of -F +misc. */
  if (end >= 2 && words[end - 2].length == strlen ("2026-03-29") &&
      is_all (words[end - 2], "-" DIGITS) && is_all (words[end - 1], ":." DIGITS))
    end -= 2;
  if (end >= 2 && is_all (words[end - 1], "KUHGgMESp") && is_padded_number (words[end - 2]))
    end--;
  if (end > 0 && is_cpu (words[end - 1]))
    self->cpu = --end;
  if (end > 0 && is_ids (words[end - 1]) &&
      (is_padded_number (words[end - 1]) || self->time >= 0 || self->cpu >= 0))
    self->ids = --end;
  self->comm_end = end;
}

gboolean
tacho_script_is_heading (const char *line)
{
  Fields fields;

  if (*line == '\t')
    return FALSE;
  find_fields (line, &fields);
  return fields.time >= 0 || fields.address >= 0 || fields.record >= 0 ||
         (fields.event >= 0 && (fields.ids >= 0 || fields.period >= 0));
}

static gint64
read_time (const char *text)
{
  char *point;
  guint64 seconds = g_ascii_strtoull (text, &point, 10);
  guint64 fraction = g_ascii_strtoull (point + 1, NULL, 10);

  return (gint64) (MIN (seconds, G_MAXUINT32) * TACHO_NS_PER_SECOND +
                   fraction * (strspn (point + 1, DIGITS) == 6 ? 1000 : 1));
}

static gint32
read_id (const char *text)
{
  gint64 id = g_ascii_strtoll (text, NULL, 10);

  return id >= 0 && id <= G_MAXINT32 ? (gint32) id : 0;
}

static void
read_numbers (const Fields *fields, TachoScriptHeading *heading)
{
  const Word *words = fields->words;

  if (fields->ids >= 0)
    {
      const char *slash = memchr (words[fields->ids].start, '/', words[fields->ids].length);

      heading->pid = read_id (words[fields->ids].start);
      heading->tid = slash != NULL ? read_id (slash + 1) : heading->pid;
    }
  if (fields->cpu >= 0)
    heading->cpu = (guint32) read_id (words[fields->cpu].start + 1);
  if (fields->time >= 0)
    heading->time_ns = read_time (words[fields->time].start);
  if (fields->period >= 0)
    heading->period = g_ascii_strtoull (words[fields->period].start, NULL, 10);
}

void
tacho_script_parse_heading (char *line, TachoScriptHeading *heading)
{
  Fields fields;
  const Word *words = fields.words;

  find_fields (line, &fields);
  *heading = (TachoScriptHeading){ .comm = "" };
  read_numbers (&fields, heading);
  if (fields.record >= 0)
    heading->record = words[fields.record].start;
  if (fields.address >= 0)
    heading->has_frame =
        tacho_script_parse_frame (line + (words[fields.address].start - line), &heading->frame);

  /* A tracepoint's own text may hold a long number, which is no address unless a file follows. */
  if (fields.event >= 0 && fields.event + 1 < fields.address && heading->frame.file == NULL)
    heading->has_frame = FALSE;
  if (fields.event >= 0)
    {
      heading->event = words[fields.event].start;
      line[heading->event - line + words[fields.event].length - 1] = '\0';
    }
  if (fields.comm_end > 0)
    {
      heading->comm = words[0].start;
      line[words[fields.comm_end - 1].start - line + words[fields.comm_end - 1].length] = '\0';
    }
}

static void
cut_offset (char *text)
{
  char *plus = strrchr (text, '+');

  if (plus != NULL && g_str_has_prefix (plus, "+0x") &&
      plus[3 + strspn (plus + 3, HEX_DIGITS)] == '\0')
    *plus = '\0';
}

/* Both a function and a path may hold parentheses, as in "f(int (*)()) (/tmp/a (deleted))". */
static char *
cut_file (char *text)
{
  char *open = NULL;

  if (!g_str_has_suffix (text, ")"))
    return NULL;
  for (char *at = text; (at = strstr (at, " (")) != NULL; at++)
    if (at[2] == '/' || at[2] == '[' || strcmp (at, " (unknown)") == 0)
      open = at;
  if (open == NULL)
    return NULL;
  *open = '\0';
  tacho_cut_suffix (open + 2, ")");
  cut_offset (open + 2);
  return open + 2;
}

static const char *
unless_unknown (const char *name)
{
  return name == NULL || *name == '\0' || g_str_equal (name, "[unknown]") ||
                 g_str_equal (name, "unknown")
             ? NULL
             : name;
}

gboolean
tacho_script_parse_frame (char *line, TachoScriptFrame *frame)
{
  char *rest = line + strspn (line, " \t"), *version;
  gsize n_digits = strspn (rest, HEX_DIGITS);

  if (n_digits == 0 || n_digits > 16 || (rest[n_digits] != ' ' && rest[n_digits] != '\0'))
    return FALSE;
  frame->addr = g_ascii_strtoull (rest, NULL, 16);
  rest = g_strchomp (rest + n_digits);
  frame->is_inlined = tacho_cut_suffix (rest, " (inlined)");
  frame->file = unless_unknown (cut_file (rest));
  rest += strspn (rest, " ");
  cut_offset (rest);

  /* As in tacho's own names, a symbol's version and a clone's suffix go. */
  if ((version = strstr (rest, "@@")) != NULL || (version = strstr (rest, "@GLIBC")) != NULL)
    *version = '\0';
  if (strpbrk (rest, " :/") == NULL)
    rest[tacho_length_without_clone_suffix (rest)] = '\0';
  frame->function = *rest != '\0' && !g_str_equal (rest, "[unknown]") ? rest : NULL;
  return TRUE;
}

void
tacho_script_parse_source (char *line, const char **source, guint32 *number, gboolean *is_inlined)
{
  char *text = g_strstrip (line), *colon, *remark;

  *is_inlined = tacho_cut_suffix (text, "(inlined)");
  if ((remark = strstr (text, " (discriminator ")) != NULL)
    *remark = '\0';
  colon = strrchr (text, ':');
  *number = colon != NULL ? (guint32) read_id (colon + 1) : 0;
  *source = *number != 0 && !g_str_has_prefix (text, "??:") ? text : NULL;
  if (colon != NULL)
    *colon = '\0';
}
