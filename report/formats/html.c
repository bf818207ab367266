/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The self-contained page: viewer around a packed profile. docs/using/viewer.md has the layout. */
#include "base/clock.h"
#include "base/put.h"
#include "base/text.h"
#include "report/formats/formats.h"
#include "report/formats/html-fit.h"
#include "report/output/json.h"
#include "report/output/string-table.h"
#include "report/quality.h"

#include <gio/gio.h>
#include <math.h>

/* In base64, and with the page around it, this stays under 10 MB. */
#define MAX_PACKED_SIZE 7000000
#define MAX_TEXT_LENGTH 2000

/* Made by viewer/bundle.py. */
extern const char tacho_page_head[], tacho_page_tail[];

static void
add_text (TachoJson *json, const char *key, const char *name)
{
  g_autofree char *text = tacho_text (name);

  if (g_utf8_strlen (text, -1) > MAX_TEXT_LENGTH + 3)
    g_strlcpy (g_utf8_offset_to_pointer (text, MAX_TEXT_LENGTH), "…", sizeof "…");
  tacho_json_string (json, key, text);
}

static void
add_texts (TachoJson *json, const char *key, const GPtrArray *texts)
{
  tacho_json_open (json, key, '[');
  for (guint i = 0; i < texts->len; i++)
    add_text (json, NULL, texts->pdata[i]);
  tacho_json_close (json, ']');
}

static void
add_pair (TachoJson *json, const char *key, double first, double second)
{
  g_autofree char *text = g_strdup_printf ("[%.17g,%.17g]", first, second);

  tacho_json_raw (json, key, text);
}

static void
add_notices (TachoJson *json, const TachoHtmlFit *fit)
{
  g_autoptr (GPtrArray) notices = g_ptr_array_new_with_free_func (g_free);

  for (guint i = 0; i < fit->flame->notices->len; i++)
    g_ptr_array_add (notices, g_strdup (fit->flame->notices->pdata[i]));
  if (fit->thinning > 1)
    g_ptr_array_add (
        notices,
        g_strdup_printf ("Rare stacks are thinned to keep the page small: each one shown stands "
                         "for about %" G_GUINT64_FORMAT " samples. The timeline and the totals are "
                         "exact, small shares are estimates. For every sample, export less with "
                         "--since, --until or --pid, or use 'tacho report'.",
                         fit->thinning));
  if (fit->merged_tasks > 0)
    g_ptr_array_add (notices, g_strdup_printf ("The %u least busy threads are merged by program: "
                                               "use --pid or a shorter range to tell them apart.",
                                               fit->merged_tasks));
  if (fit->pooled_tasks > 0)
    g_ptr_array_add (notices,
                     g_strdup_printf ("The idle waits of %u threads are merged by program: "
                                      "use --tid to see those of one thread.",
                                      fit->pooled_tasks));
  add_texts (json, "notices", notices);
}

static double
bins_until (const TachoHtmlFit *fit, gint64 time_ns)
{
  const TachoProfile *profile = fit->flame->profile;

  return (double) ((guint64) time_ns - (guint64) profile->extent.first_ns) /
         (double) profile->bin_ns / fit->bin_factor;
}

static void
add_losses (TachoJson *json, const TachoHtmlFit *fit, guint32 n_bins)
{
  const TachoProfile *profile = fit->flame->profile;
  g_autofree guint64 *lost = g_new0 (guint64, n_bins);
  const TachoEvent *event;

  tacho_merge_seek (profile->merge, tacho_filter_get_spec (profile->filter)->range);
  while ((event = tacho_merge_next (profile->merge)) != NULL)
    if (event->type == TACHO_EVENT_LOST && tacho_loss_is_samples (event->lost.reason) &&
        tacho_filter_accepts (event, profile->filter))
      lost[(guint32) MIN (bins_until (fit, event->time_ns), n_bins - 1)] += event->lost.count;
  for (guint32 bin = 0; bin < n_bins; bin++)
    if (lost[bin] > 0)
      add_pair (json, NULL, bin, (double) lost[bin]);
}

static void
add_time (TachoJson *json, const TachoHtmlFit *fit)
{
  const TachoProfile *profile = fit->flame->profile;
  guint32 n_bins = (profile->n_bins + fit->bin_factor - 1) / fit->bin_factor;
  gboolean timed = fit->flame->diff == NULL && n_bins > 1;
  double start_ms = (double) profile->extent.first_ns / TACHO_NS_PER_MS;

  tacho_json_bool (json, "timed", timed);
  tacho_json_int (json, "start_ms",
                  tacho_quality_has_clock (profile->merge) ? llround (start_ms) : 0);
  tacho_json_int (json, "bin_ms",
                  llround ((double) profile->bin_ns / TACHO_NS_PER_MS * fit->bin_factor));
  tacho_json_uint (json, "bins", n_bins);
  tacho_json_open (json, "gaps", '[');
  for (guint i = 0; timed && i < profile->gaps->len; i++)
    add_pair (json, NULL, bins_until (fit, g_array_index (profile->gaps, TachoSpan, i).first_ns),
              bins_until (fit, g_array_index (profile->gaps, TachoSpan, i).last_ns));
  tacho_json_close (json, ']');
  tacho_json_open (json, "losses", '[');
  if (timed && profile->lost > 0)
    add_losses (json, fit, n_bins);
  tacho_json_close (json, ']');
}

static void
add_tasks (TachoJson *json, const GArray *tasks)
{
  tacho_json_open (json, "tasks", '[');
  for (guint i = 0; i < tasks->len; i++)
    {
      const TachoPageTask *task = &g_array_index (tasks, TachoPageTask, i);

      tacho_json_open (json, NULL, '{');
      tacho_json_int (json, "pid", task->pid);
      tacho_json_int (json, "tid", task->tid);
      add_text (json, "process", task->process);
      add_text (json, "thread", task->thread);
      add_text (json, "unit", task->unit);
      tacho_json_close (json, '}');
    }
  tacho_json_close (json, ']');
}

/* @used holds pointers to the TachoFlameFunction of each number. */
static void
add_functions (TachoJson *json, const TachoHtmlFit *fit, const GPtrArray *used)
{
  const TachoFlameFunction *first = &g_array_index (fit->flame->functions, TachoFlameFunction, 0);
  g_autoptr (TachoStringTable) paths = tacho_string_table_new ();
  const TachoFlameFunction *const *functions = (const void *) used->pdata;

  tacho_json_open (json, "functions", '{');
  tacho_json_open (json, "kinds", '[');
  for (guint i = 0; i < used->len; i++)
    tacho_json_uint (json, NULL, functions[i]->kind);
  tacho_json_close (json, ']');
  tacho_json_open (json, "files", '[');
  for (guint i = 0; i < used->len; i++)
    tacho_json_uint (json, NULL, tacho_string_table_add (paths, functions[i]->path));
  tacho_json_close (json, ']');
  tacho_json_open (json, "sources", '[');
  for (guint i = 0; i < used->len; i++)
    tacho_json_uint (json, NULL, tacho_string_table_add (paths, functions[i]->source));
  tacho_json_close (json, ']');
  if (fit->waits->has_waits)
    {
      tacho_json_open (json, "states", '[');
      for (guint i = 0; i < used->len; i++)
        tacho_json_uint (json, NULL, fit->waits->states[functions[i] - first]);
      tacho_json_close (json, ']');
    }
  tacho_json_open (json, "names", '[');
  for (guint i = 0; i < used->len; i++)
    add_text (json, NULL, functions[i]->name);
  tacho_json_close (json, ']');
  tacho_json_close (json, '}');
  add_texts (json, "paths", paths->texts);
}

/* Returns the functions in the order of their numbers in the page. */
static GPtrArray *
put_tree (GString *out, const TachoHtmlFit *fit)
{
  const TachoFlame *flame = fit->flame;
  g_autofree guint32 *numbers = g_new0 (guint32, flame->functions->len);
  GPtrArray *used = g_ptr_array_new ();
  guint32 previous = 0;

  g_ptr_array_add (used, &g_array_index (flame->functions, TachoFlameFunction, 0));
  for (guint32 id = 1; id < flame->n_nodes; id++)
    {
      const TachoFlameNode *node = &flame->nodes[id];
      guint32 climb = 0;

      if (fit->numbers[id] == 0)
        continue;
      if (numbers[node->function] == 0)
        {
          numbers[node->function] = used->len;
          g_ptr_array_add (used,
                           &g_array_index (flame->functions, TachoFlameFunction, node->function));
        }
      for (; previous != node->parent; previous = flame->nodes[previous].parent)
        climb++;
      tacho_put_varint (out, numbers[node->function] << 2 | node->inlined << 1 | (climb > 0));
      if (climb > 0)
        tacho_put_varint (out, climb);
      previous = id;
    }
  return used;
}

static guint64
common_divisor (guint64 a, guint64 b)
{
  while (b != 0)
    {
      guint64 rest = a % b;

      a = b;
      b = rest;
    }
  return a;
}

/* Like values stand together, where they compress best. Returns the unit of the weights. */
static guint64
put_rows (GString *out, const TachoHtmlFit *fit)
{
  const TachoFlameRow *rows = (const TachoFlameRow *) (void *) fit->rows->data;
  guint64 unit = 0;

  for (guint first = 0, end = 0; first < fit->rows->len; first = end)
    {
      TachoAmount sum = { 0 };

      for (; end < fit->rows->len && tacho_rows_share_cell (&rows[first], &rows[end]); end++)
        tacho_amount_add (&sum, rows[end].amount);
      tacho_put_varint (out, rows[first].bin - (first > 0 ? rows[first - 1].bin : 0));
      tacho_put_varint (out, tacho_row_get_task (&rows[first]));
      if (fit->waits->has_waits)
        tacho_put_varint (out, tacho_row_get_activity (&rows[first]));
      tacho_put_varint (out, sum.count);
      tacho_put_varint (out, end - first);
    }
  for (guint i = 0; i < fit->rows->len; i++)
    {
      gboolean follows = i > 0 && tacho_rows_share_cell (&rows[i - 1], &rows[i]);

      tacho_put_varint (out, fit->numbers[rows[i].node] -
                                 (follows ? fit->numbers[rows[i - 1].node] : 0));
      unit = common_divisor (rows[i].amount.weight, unit);
    }
  unit = MAX (unit, 1);
  for (guint i = 0; i < fit->rows->len; i++)
    tacho_put_varint (out, rows[i].amount.weight / unit);
  return unit;
}

static void
add_diff (TachoJson *json, const TachoDiff *diff, guint64 thinning)
{
  tacho_json_open (json, "diff", '{');
  tacho_json_string (json, "measure", tacho_measure_get_key (diff->measure));
  add_pair (json, "divisors", diff->divisors[0], diff->divisors[1]);
  add_pair (json, "steps", diff->steps[0], diff->steps[1]);
  tacho_json_double (json, "errors", TACHO_SIGNIFICANT_ERRORS);
  tacho_json_uint (json, "thinning", thinning);
  tacho_json_close (json, '}');
}

static void
add_waits (TachoJson *json, const TachoHtmlWaits *waits)
{
  tacho_json_open (json, "waits", '{');
  tacho_json_bool (json, "has_running", waits->has_running);
  tacho_json_bool (json, "hides_idle", waits->hides_idle);
  tacho_json_open (json, "states", '[');
  for (TachoState state = 0; state < TACHO_N_STATES; state++)
    {
      tacho_json_open (json, NULL, '{');
      tacho_json_string (json, "key", tacho_state_describe (state)->key);
      tacho_json_string (json, "text", tacho_state_describe (state)->text);
      tacho_json_close (json, '}');
    }
  tacho_json_close (json, ']');
  tacho_json_close (json, '}');
}

static GBytes *
pack (const TachoHtmlFit *fit)
{
  const TachoFlame *flame = fit->flame;
  const TachoAmount total = flame->profile->total;
  g_autoptr (GString) numbers = g_string_new (NULL);
  g_autoptr (GString) text = g_string_new ("{");
  g_autoptr (GPtrArray) functions = put_tree (numbers, fit);
  g_autoptr (GOutputStream) packed = g_memory_output_stream_new_resizable ();
  g_autoptr (GZlibCompressor) zlib =
      g_zlib_compressor_new (G_ZLIB_COMPRESSOR_FORMAT_GZIP, TACHO_GZIP_LEVEL);
  g_autoptr (GOutputStream) gzip = g_converter_output_stream_new (packed, G_CONVERTER (zlib));
  TachoJson json = { .out = text };

  add_text (&json, "title", flame->title);
  add_text (&json, "kind", flame->profile->kind);
  add_texts (&json, "facts", flame->facts);
  add_notices (&json, fit);
  tacho_json_bool (&json, "is_time", flame->profile->is_time);
  tacho_json_uint (&json, "unit", put_rows (numbers, fit));
  tacho_json_double (&json, "period",
                     round ((double) total.weight / (double) MAX (total.count, 1)));
  if (flame->diff != NULL)
    add_diff (&json, flame->diff, fit->thinning);
  if (fit->waits->has_waits)
    add_waits (&json, fit->waits);
  add_time (&json, fit);
  add_tasks (&json, fit->tasks);
  add_functions (&json, fit, functions);
  tacho_json_uint (&json, "nodes", fit->n_nodes);
  tacho_json_uint (&json, "cells", fit->n_cells);
  tacho_json_uint (&json, "rows", fit->rows->len);
  tacho_json_close (&json, '}');
  g_output_stream_write_all (gzip, text->str, text->len + 1, NULL, NULL, NULL);
  g_output_stream_write_all (gzip, numbers->str, numbers->len, NULL, NULL, NULL);
  g_output_stream_close (gzip, NULL, NULL);
  return g_memory_output_stream_steal_as_bytes (G_MEMORY_OUTPUT_STREAM (packed));
}

static gboolean
write_page (TachoFlame *flame, TachoOutput *out)
{
  g_autoptr (TachoHtmlFit) fit = tacho_html_fit_new (flame);
  g_autoptr (GBytes) packed = pack (fit);
  g_autofree char *base64 = NULL;

  while (g_bytes_get_size (packed) > MAX_PACKED_SIZE &&
         tacho_html_fit_shrink (fit, (double) g_bytes_get_size (packed) / MAX_PACKED_SIZE))
    {
      g_bytes_unref (packed);
      packed = pack (fit);
    }
  base64 = g_base64_encode (g_bytes_get_data (packed, NULL), g_bytes_get_size (packed));
  tacho_output_write (out, tacho_page_head, strlen (tacho_page_head));
  tacho_output_write (out, base64, strlen (base64));
  tacho_output_write (out, tacho_page_tail, strlen (tacho_page_tail));
  return TRUE;
}

gboolean
tacho_write_html (TachoProfile *profile, TachoOutput *out, GError **error)
{
  g_autoptr (TachoFlame) flame = tacho_flame_new (profile);

  return write_page (flame, out);
}

gboolean
tacho_write_html_diff (const TachoDiff *diff, TachoOutput *out, GError **error)
{
  g_autoptr (TachoFlame) flame = tacho_flame_new_for_diff (diff);

  return write_page (flame, out);
}
