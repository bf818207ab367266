/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The self-contained page: viewer around a packed profile. docs/using/viewer.md has the layout. */
#include "report/formats/html.h"

#include "base/put.h"
#include "report/formats/formats.h"
#include "report/formats/html-diff.h"
#include "report/formats/html-json.h"
#include "report/formats/html-time.h"
#include "report/formats/html-wakes.h"

#include <gio/gio.h>

/* In base64, and with the page around it, this stays under 10 MB. */
#define MAX_PACKED_SIZE 7000000

/* Made by viewer/bundle.py. */
extern const char tacho_page_head[], tacho_page_tail[];

static void
add_notices (TachoJson *json, const TachoHtmlFit *fit, const TachoPageOptions *options)
{
  g_autoptr (GPtrArray) notices = g_ptr_array_new_with_free_func (g_free);
  g_autofree char *caution =
      fit->flame->diff != NULL ? tacho_diff_dup_caution (fit->flame->diff) : NULL;

  /* The page words that caution itself, since it depends on the measure that is chosen. */
  for (guint i = 0; i < fit->flame->notices->len; i++)
    if (g_strcmp0 (fit->flame->notices->pdata[i], caution) != 0)
      g_ptr_array_add (notices, g_strdup (fit->flame->notices->pdata[i]));
  if (fit->thinning > 1)
    g_ptr_array_add (
        notices,
        g_strdup_printf ("Rare stacks are thinned to keep the page small: each one shown stands "
                         "for about %" G_GUINT64_FORMAT " samples. The timeline and the totals are "
                         "exact, small shares are estimates. For every sample, export less with "
                         "--since, --until or --pid, or use 'tacho report'.",
                         fit->thinning));
  if (options->lacks_changes)
    g_ptr_array_add (notices, g_strdup ("Lasting changes could not be sought: 'tacho changes' "
                                        "says why."));
  if (fit->merged_tasks > 0)
    g_ptr_array_add (notices, g_strdup_printf ("The %u least busy threads are merged by program: "
                                               "use --pid or a shorter range to tell them apart.",
                                               fit->merged_tasks));
  if (fit->pooled_tasks > 0)
    g_ptr_array_add (notices,
                     g_strdup_printf ("The idle waits of %u threads are merged by program: "
                                      "use --tid to see those of one thread.",
                                      fit->pooled_tasks));
  tacho_html_add_texts (json, "notices", notices);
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
      tacho_html_add_text (json, "process", task->process);
      tacho_html_add_text (json, "thread", task->thread);
      tacho_html_add_text (json, "unit", task->unit);
      tacho_html_add_text (json, "service", task->service);
      tacho_html_add_text (json, "host", task->host);
      tacho_json_close (json, '}');
    }
  tacho_json_close (json, ']');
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
put_rows (GString *out, const TachoHtmlStacks *stacks)
{
  const TachoHtmlFit *fit = stacks->fit;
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

      tacho_put_varint (out, tacho_html_stacks_find (stacks, rows[i].node) -
                                 (follows ? tacho_html_stacks_find (stacks, rows[i - 1].node) : 1));
      unit = common_divisor (rows[i].amount.weight, unit);
    }
  unit = MAX (unit, 1);
  for (guint i = 0; i < fit->rows->len; i++)
    tacho_put_varint (out, rows[i].amount.weight / unit);
  return unit;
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

/* The mean weight of a sample. One entry of "[not sampled]" stands for many periods. */
static double
find_period (const TachoHtmlFit *fit)
{
  const TachoFlame *flame = fit->flame;
  TachoAmount sampled = flame->profile->total;

  for (guint32 function = 0; function < flame->functions->len; function++)
    if (flame->diff == NULL &&
        g_str_equal (g_array_index (flame->functions, TachoFlameFunction, function).name,
                     "[not sampled]"))
      for (guint i = 0; i < flame->rows->len; i++)
        {
          const TachoFlameRow *row = &g_array_index (flame->rows, TachoFlameRow, i);

          if (flame->nodes[row->node].function == function && row->amount.count < sampled.count)
            sampled = (TachoAmount){ sampled.weight - row->amount.weight,
                                     sampled.count - row->amount.count };
        }
  return (double) sampled.weight / (double) MAX (sampled.count, 1);
}

static GBytes *
compress (const GString *text, const GString *numbers)
{
  g_autoptr (GOutputStream) packed = g_memory_output_stream_new_resizable ();
  g_autoptr (GZlibCompressor) zlib =
      g_zlib_compressor_new (G_ZLIB_COMPRESSOR_FORMAT_GZIP, TACHO_GZIP_LEVEL);
  g_autoptr (GOutputStream) gzip = g_converter_output_stream_new (packed, G_CONVERTER (zlib));

  g_output_stream_write_all (gzip, text->str, text->len + 1, NULL, NULL, NULL);
  g_output_stream_write_all (gzip, numbers->str, numbers->len, NULL, NULL, NULL);
  g_output_stream_close (gzip, NULL, NULL);
  return g_memory_output_stream_steal_as_bytes (G_MEMORY_OUTPUT_STREAM (packed));
}

static GBytes *
pack (const TachoHtmlFit *fit, const TachoHtmlWakes *wakes, const TachoPageOptions *options)
{
  const TachoFlame *flame = fit->flame;
  g_autoptr (TachoHtmlStacks) stacks = tacho_html_stacks_new (fit);
  g_autoptr (GString) numbers = g_string_new (NULL);
  g_autoptr (GString) text = g_string_new ("{");
  g_autoptr (GArray) functions = NULL;
  TachoJson json = { .out = text };

  tacho_html_add_text (&json, "title", flame->title);
  tacho_html_add_text (&json, "kind", flame->profile->kind);
  tacho_html_add_texts (&json, "facts", flame->facts);
  add_notices (&json, fit, options);
  tacho_json_bool (&json, "is_time", flame->profile->is_time);
  tacho_json_bool (&json, "is_folded", flame->profile->is_folded);
  tacho_json_uint (&json, "unit", put_rows (numbers, stacks));
  tacho_json_double (&json, "period", find_period (fit));
  tacho_json_double (&json, "errors", TACHO_SIGNIFICANT_ERRORS);
  tacho_json_uint (&json, "thinning", fit->thinning);
  tacho_json_uint (&json, "cells", fit->n_cells);
  tacho_json_uint (&json, "rows", fit->rows->len);
  if (fit->waits->has_waits)
    add_waits (&json, fit->waits);
  tacho_html_add_time (&json, fit);
  if (options->changes != NULL)
    tacho_html_add_findings (&json, fit, options->changes);
  add_tasks (&json, fit->tasks);
  functions = tacho_html_add_trees (stacks, options, &json, numbers);
  if (flame->diff != NULL)
    tacho_html_add_diff (&json, fit, functions);
  if (wakes != NULL)
    tacho_html_wakes_add (wakes, stacks, &json, numbers);
  tacho_json_close (&json, '}');
  return compress (text, numbers);
}

static void
write_flame (TachoFlame *flame, const TachoHtmlWakes *wakes, const TachoPageOptions *options,
             TachoOutput *out)
{
  g_autoptr (TachoHtmlFit) fit = tacho_html_fit_new (flame);
  g_autoptr (GBytes) packed = pack (fit, wakes, options);
  g_autofree char *base64 = NULL;

  while (g_bytes_get_size (packed) > MAX_PACKED_SIZE &&
         tacho_html_fit_shrink (fit, (double) g_bytes_get_size (packed) / MAX_PACKED_SIZE))
    {
      g_bytes_unref (packed);
      packed = pack (fit, wakes, options);
    }
  base64 = g_base64_encode (g_bytes_get_data (packed, NULL), g_bytes_get_size (packed));
  tacho_output_write (out, tacho_page_head, strlen (tacho_page_head));
  tacho_output_write (out, base64, strlen (base64));
  tacho_output_write (out, tacho_page_tail, strlen (tacho_page_tail));
}

void
tacho_write_page (TachoProfile *profile, const TachoPageOptions *options, TachoOutput *out)
{
  g_autoptr (TachoFlame) flame = tacho_flame_new_recorded (profile, options->has_source);
  g_autoptr (TachoHtmlWakes) wakes =
      profile->time != TACHO_TIME_CPU ? tacho_html_wakes_new (profile, flame) : NULL;

  write_flame (flame, wakes, options, out);
}

gboolean
tacho_write_html_diff (const TachoDiff *diff, TachoOutput *out, GError **error)
{
  g_autoptr (TachoFlame) flame = tacho_flame_new_for_diff (diff);

  write_flame (flame, NULL, &(TachoPageOptions){ 0 }, out);
  return TRUE;
}
