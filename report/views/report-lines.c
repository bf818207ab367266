/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/views/report-lines.h"

#include "report/lines.h"
#include "report/views/report.h"
#include "report/views/summary.h"

/* The last @n_parts parts of @path, or all of it. */
static const char *
find_tail (const char *path, guint n_parts)
{
  const char *tail = path + strlen (path);

  while (tail > path && (tail[-1] != '/' || --n_parts > 0))
    tail--;
  return tail;
}

/* The shortest end of @path that no other of @paths has, as with the many mod.rs of a crate. */
static const char *
shorten_path (const char *path, const GPtrArray *paths)
{
  guint n_parts = 1;

  for (guint i = 0; i < paths->len; i++)
    while (!g_str_equal (path, paths->pdata[i]) && find_tail (path, n_parts) != path &&
           g_str_equal (find_tail (path, n_parts), find_tail (paths->pdata[i], n_parts)))
      n_parts++;
  return find_tail (path, n_parts);
}

/* From each source of the first @count lines to its short form. */
static GHashTable *
shorten_sources (const GArray *lines, guint count)
{
  g_autoptr (GHashTable) namesakes =
      g_hash_table_new_full (g_str_hash, g_str_equal, NULL, (GDestroyNotify) g_ptr_array_unref);
  GHashTable *labels = g_hash_table_new (g_str_hash, g_str_equal);
  GHashTableIter iter;
  gpointer source;

  for (guint i = 0; i < count; i++)
    g_hash_table_add (labels, (gpointer) g_array_index (lines, TachoLine, i).source);
  for (g_hash_table_iter_init (&iter, labels); g_hash_table_iter_next (&iter, &source, NULL);)
    {
      const char *name = find_tail (source, 1);

      if (!g_hash_table_contains (namesakes, name))
        g_hash_table_insert (namesakes, (gpointer) name, g_ptr_array_new ());
      g_ptr_array_add (g_hash_table_lookup (namesakes, name), source);
    }
  for (g_hash_table_iter_init (&iter, labels); g_hash_table_iter_next (&iter, &source, NULL);)
    g_hash_table_iter_replace (
        &iter,
        (gpointer) shorten_path (source, g_hash_table_lookup (namesakes, find_tail (source, 1))));
  return labels;
}

TachoGrid *
tacho_report_list_lines (const TachoTree *tree, const GArray *lines, int max_rows)
{
  const TachoProfile *profile = tree->profile;
  const guint count = MIN (lines->len, (guint) max_rows);
  g_autoptr (GHashTable) labels = shorten_sources (lines, count);
  gboolean has_waits = profile->time != TACHO_TIME_CPU;
  TachoGrid *grid = tacho_grid_new ();

  tacho_grid_add_column (grid, "Self", TACHO_COLUMN_NUMBER);
  if (has_waits)
    tacho_grid_add_column (grid, "Waited", TACHO_COLUMN_NUMBER);
  tacho_grid_add_column (grid, "Total", TACHO_COLUMN_NUMBER);
  tacho_grid_add_column (grid, "Line", TACHO_COLUMN_FUNCTION);
  tacho_grid_add_column (grid, "Function", TACHO_COLUMN_FUNCTION);
  tacho_grid_add_column (grid, "Library", TACHO_COLUMN_TEXT);
  for (guint i = 0; i < count; i++)
    {
      const TachoLine *line = &g_array_index (lines, TachoLine, i);
      const TachoFunction *function = tacho_frames_get_function (profile->frames, line->function);

      tacho_grid_add_share (grid, tacho_profile_share (profile, line->self), TRUE);
      if (has_waits)
        tacho_grid_add_share (grid, tacho_profile_share (profile, line->waited), TRUE);
      tacho_grid_add_share (grid, tacho_profile_share (profile, line->total), FALSE);
      if (line->line != 0 && *line->source != '\0')
        tacho_grid_add (grid, TACHO_PLAIN, "%s:%u",
                        (const char *) g_hash_table_lookup (labels, line->source), line->line);
      else
        tacho_grid_add (grid, TACHO_DIM, "(no line)");
      tacho_grid_add_function (grid, function->name, tacho_report_get_marks (tree, line->function));
      tacho_grid_add (grid, TACHO_DIM, "%s", function->library);
    }
  return grid;
}

void
tacho_report_add_lines (TachoJson *json, const TachoTree *tree, guint max_rows, TachoOutput *out)
{
  const TachoProfile *profile = tree->profile;
  g_autoptr (GArray) lines = tacho_lines_rank (tree);

  tacho_json_string (json, "by", "line");
  tacho_json_open (json, "lines", '[');
  for (guint i = 0; i < MIN (lines->len, max_rows) && tacho_output_drain (out); i++)
    {
      const TachoLine *line = &g_array_index (lines, TachoLine, i);
      const TachoFunction *function = tacho_frames_get_function (profile->frames, line->function);

      tacho_json_open (json, NULL, '{');
      tacho_summary_add_function (json, function->name, function->library,
                                  tacho_report_get_marks (tree, line->function));
      tacho_json_name (json, "file", function->path);
      tacho_json_name (json, "source", line->source);
      tacho_json_uint (json, "line", line->line);
      tacho_summary_add_costs (json, profile, line->self, line->total);
      if (profile->time != TACHO_TIME_CPU)
        tacho_summary_add_amount (json, "waited", profile, line->waited);
      tacho_json_close (json, '}');
    }
  tacho_json_close (json, ']');
}
