/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/formats/html-source.h"

#include "base/map.h"
#include "report/formats/html-json.h"
#include "report/views/source-file.h"

#include <string.h>

/* Text is sought for this many functions, the heaviest first, and up to this size in all. */
#define MAX_FUNCTIONS_WITH_TEXT 2000
#define MAX_TEXT_SIZE 2000000

/* Further than this from a line with samples, text is left out. */
#define CONTEXT_LINES 12

struct TachoHtmlSource
{
  const TachoFlame *flame;
  const char *const *dirs;
  GArray *lines;     /* of Line, by number less one */
  GHashTable *named; /* from a key to the number of a line */
  TachoMap by_frame;
  gsize text_size;
};

typedef struct
{
  TachoLine line;
  guint32 number;
} Line;

TachoHtmlSource *
tacho_html_source_new (const TachoFlame *flame, const char *const *dirs)
{
  TachoHtmlSource *self = g_new0 (TachoHtmlSource, 1);

  self->flame = flame;
  self->dirs = dirs;
  self->lines = g_array_new (FALSE, FALSE, sizeof (Line));
  self->named = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  return self;
}

void
tacho_html_source_free (TachoHtmlSource *self)
{
  g_array_unref (self->lines);
  g_hash_table_unref (self->named);
  tacho_map_clear (&self->by_frame);
  g_free (self);
}

guint32
tacho_html_source_label (const TachoFrames *frames, guint32 id, gpointer data)
{
  TachoHtmlSource *self = data;
  const TachoStackFrame *frame = tacho_frames_get (frames, id);
  guint32 number = tacho_map_get (&self->by_frame, id);
  char *key;

  if (number != 0)
    return number;
  key = g_strdup_printf ("%u %u %s %s", frame->function, frame->line, frame->stamp, frame->source);
  number = GPOINTER_TO_UINT (g_hash_table_lookup (self->named, key));
  if (number == 0)
    {
      Line line = { { frame->function, frame->source, frame->stamp, .line = frame->line },
                    number = self->lines->len + 1 };

      g_array_append_val (self->lines, line);
    }
  g_hash_table_insert (self->named, key, GUINT_TO_POINTER (number));
  tacho_map_set (&self->by_frame, id, number);
  return number;
}

static int
compare_files (const TachoLine *x, const TachoLine *y)
{
  if (x->function != y->function)
    return x->function < y->function ? -1 : 1;
  return strcmp (x->source, y->source) != 0 ? strcmp (x->source, y->source)
                                            : strcmp (x->stamp, y->stamp);
}

static int
compare_lines (gconstpointer a, gconstpointer b, gpointer data)
{
  const TachoLine *x = a, *y = b;
  const double *weights = data;

  if (weights[x->function] != weights[y->function])
    return weights[x->function] < weights[y->function] ? 1 : -1;
  return compare_files (x, y) != 0 ? compare_files (x, y)
                                   : (x->line > y->line) - (x->line < y->line);
}

/* By function of the profile. Recursion counts repeatedly, which will do for an order. */
static double *
weigh_functions (const TachoFlame *flame)
{
  g_autofree double *totals = g_new0 (double, flame->n_nodes);
  double *weights = g_new0 (double, flame->functions->len);

  for (guint i = 0; i < flame->rows->len; i++)
    totals[g_array_index (flame->rows, TachoFlameRow, i).node] +=
        (double) g_array_index (flame->rows, TachoFlameRow, i).amount.weight;
  for (guint32 id = flame->n_nodes; id-- > 1;)
    {
      totals[flame->nodes[id].parent] += totals[id];
      if (flame->nodes[id].function > flame->n_processes)
        weights[flame->nodes[id].function - flame->n_processes] += totals[id];
    }
  return weights;
}

static void
add_row (TachoHtmlSource *self, TachoJson *json, const TachoSource *source, guint32 line,
         guint32 number)
{
  const char *text =
      source != NULL && source->lines != NULL && line > 0 ? source->lines->pdata[line - 1] : "";

  tacho_json_open (json, NULL, '[');
  tacho_json_uint (json, NULL, line);
  tacho_json_uint (json, NULL, number);
  tacho_html_add_text (json, NULL, text);
  tacho_json_close (json, ']');
  self->text_size += strlen (text);
}

/* The lines from @first up to @end are those of one function in one revision of a file. */
static void
add_listing (TachoHtmlSource *self, TachoJson *json, const Line *first, const Line *end,
             gboolean has_room)
{
  static const char *const matches[] = { "missing", "changed", "changed", "unchecked", "same" };
  TachoSourceClues clues = tacho_source_gather_clues (self->flame->profile, &end[-1].line);
  g_autoptr (TachoSource) source = NULL;
  guint32 next = 1, last = 0; /* of the text that has not been added yet */
  const char *match = "left out";

  clues.is_handed_on = TRUE;
  if (has_room)
    {
      source = tacho_source_load (&clues, self->dirs);
      match = source->is_private ? "private" : matches[source->match];
    }
  tacho_html_add_text (json, "path", first->line.source);
  tacho_json_string (json, "match", match);
  if (source != NULL && source->lines != NULL)
    {
      next = first[first->line.line == 0].line.line;
      last = end[-1].line.line;
      tacho_source_widen (source, &clues, &next, &last);
    }
  tacho_json_open (json, "rows", '[');
  for (const Line *line = first; line < end; line++)
    {
      guint32 at = line->line.line, stop = line + 1 < end ? line[1].line.line : last + 1;

      for (next = MAX (next, at - MIN (at, CONTEXT_LINES)); next < MIN (at, last); next++)
        add_row (self, json, source, next, 0);
      add_row (self, json, source, at, line->number);
      for (next = MAX (next, at + 1); next < stop && next <= MIN (at + CONTEXT_LINES, last); next++)
        add_row (self, json, source, next, 0);
    }
  tacho_json_close (json, ']');
}

void
tacho_html_source_add (TachoHtmlSource *self, TachoJson *json, const guint32 *numbers)
{
  g_autofree double *weights = weigh_functions (self->flame);
  const Line *lines;
  guint n_listings = 0;

  g_array_sort_with_data (self->lines, compare_lines, weights);
  lines = (const void *) self->lines->data;
  tacho_json_uint (json, "lines", self->lines->len + 1);
  tacho_json_open (json, "listings", '[');
  for (guint first = 0, end = 0; first < self->lines->len; first = end)
    {
      while (end < self->lines->len && compare_files (&lines[first].line, &lines[end].line) == 0)
        end++;
      if (lines[end - 1].line.line == 0)
        continue;
      tacho_json_open (json, NULL, '{');
      tacho_json_uint (json, "fn", numbers[self->flame->n_processes + lines[first].line.function]);
      add_listing (self, json, &lines[first], &lines[end],
                   n_listings++ < MAX_FUNCTIONS_WITH_TEXT && self->text_size < MAX_TEXT_SIZE);
      tacho_json_close (json, '}');
    }
  tacho_json_close (json, ']');
}
