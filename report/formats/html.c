/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The self-contained page: viewer around a packed profile. docs/using/viewer.md has the layout. */
#include "base/clock.h"
#include "base/put.h"
#include "base/text.h"
#include "report/formats/formats.h"
#include "report/formats/html-fit.h"
#include "report/output/gzip.h"
#include "report/output/string-table.h"
#include "report/quality.h"

/* In base64, and with the page around it, this stays under 10 MB. */
#define MAX_PACKED_SIZE 7000000
#define MAX_TEXT_LENGTH 2000

/* Made by viewer/bundle.py. */
extern const char tacho_page_head[], tacho_page_tail[];

static void
append_text (GString *json, const char *name)
{
  g_autofree char *text = tacho_text (name);

  if (g_utf8_strlen (text, -1) > MAX_TEXT_LENGTH + 3)
    g_strlcpy (g_utf8_offset_to_pointer (text, MAX_TEXT_LENGTH), "…", sizeof "…");
  tacho_append_json_string (json, text);
}

/* Starts an item of the open array or object. */
static GString *
next_item (GString *json)
{
  return strchr ("[{", json->str[json->len - 1]) ? json : g_string_append_c (json, ',');
}

static void
append_texts (GString *json, const char *key, const GPtrArray *texts)
{
  g_string_append_printf (next_item (json), "\"%s\":[", key);
  for (guint i = 0; i < texts->len; i++)
    append_text (next_item (json), texts->pdata[i]);
  g_string_append_c (json, ']');
}

static void
append_notices (GString *json, const TachoHtmlFit *fit)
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
  append_texts (json, "notices", notices);
}

static double
bins_until (const TachoHtmlFit *fit, gint64 time_ns)
{
  const TachoProfile *profile = fit->flame->profile;

  return (double) ((guint64) time_ns - (guint64) profile->extent.first_ns) /
         (double) profile->bin_ns / fit->bin_factor;
}

static void
append_losses (GString *json, const TachoHtmlFit *fit, guint32 n_bins)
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
      g_string_append_printf (next_item (json), "[%u,%" G_GUINT64_FORMAT "]", bin, lost[bin]);
}

static void
append_time (GString *json, const TachoHtmlFit *fit)
{
  const TachoProfile *profile = fit->flame->profile;
  guint32 n_bins = (profile->n_bins + fit->bin_factor - 1) / fit->bin_factor;
  gboolean timed = fit->flame->diff == NULL && n_bins > 1;
  double start_ms = (double) profile->extent.first_ns / TACHO_NS_PER_MS;

  g_string_append_printf (json, ",\"timed\":%s,\"start_ms\":%.0f,\"bin_ms\":%.0f,\"bins\":%u",
                          timed ? "true" : "false",
                          tacho_quality_has_clock (profile->merge) ? start_ms : 0,
                          (double) profile->bin_ns / TACHO_NS_PER_MS * fit->bin_factor, n_bins);
  g_string_append (json, ",\"gaps\":[");
  for (guint i = 0; timed && i < profile->gaps->len; i++)
    {
      TachoSpan gap = g_array_index (profile->gaps, TachoSpan, i);

      g_string_append_printf (next_item (json), "[%.2f,%.2f]", bins_until (fit, gap.first_ns),
                              bins_until (fit, gap.last_ns));
    }
  g_string_append (json, "],\"losses\":[");
  if (timed && profile->lost > 0)
    append_losses (json, fit, n_bins);
  g_string_append_c (json, ']');
}

static void
append_tasks (GString *json, const GArray *tasks)
{
  g_string_append (json, ",\"tasks\":[");
  for (guint i = 0; i < tasks->len; i++)
    {
      const TachoPageTask *task = &g_array_index (tasks, TachoPageTask, i);

      g_string_append_printf (next_item (json), "{\"pid\":%d,\"tid\":%d", task->pid, task->tid);
      append_text (g_string_append (json, ",\"process\":"), task->process);
      append_text (g_string_append (json, ",\"thread\":"), task->thread);
      append_text (g_string_append (json, ",\"unit\":"), task->unit);
      g_string_append_c (json, '}');
    }
  g_string_append_c (json, ']');
}

/* @used holds pointers to the TachoFlameFunction of each number. */
static void
append_functions (GString *json, const GPtrArray *used)
{
  g_autoptr (TachoStringTable) paths = tacho_string_table_new ();
  g_autoptr (GPtrArray) names = g_ptr_array_new ();
  g_autoptr (GString) kinds = g_string_new ("[");
  g_autoptr (GString) files = g_string_new ("[");
  g_autoptr (GString) sources = g_string_new ("[");

  for (guint i = 0; i < used->len; i++)
    {
      const TachoFlameFunction *function = used->pdata[i];

      g_ptr_array_add (names, (gpointer) function->name);
      g_string_append_printf (next_item (kinds), "%d", function->kind);
      g_string_append_printf (next_item (files), "%u",
                              tacho_string_table_add (paths, function->path));
      g_string_append_printf (next_item (sources), "%u",
                              tacho_string_table_add (paths, function->source));
    }
  append_texts (json, "paths", paths->texts);
  g_string_append_printf (json, ",\"functions\":{\"kinds\":%s],\"files\":%s],\"sources\":%s]",
                          kinds->str, files->str, sources->str);
  append_texts (json, "names", names);
  g_string_append_c (json, '}');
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
      tacho_put_varint (out, rows[first].task);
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
append_diff (GString *json, const TachoDiff *diff, guint64 thinning)
{
  g_string_append_printf (json, ",\"diff\":{\"measure\":\"%s\",\"divisors\":[%.17g,%.17g]",
                          tacho_measure_get_key (diff->measure), diff->divisors[0],
                          diff->divisors[1]);
  g_string_append_printf (json, ",\"steps\":[%.17g,%.17g],\"errors\":%g", diff->steps[0],
                          diff->steps[1], TACHO_SIGNIFICANT_ERRORS);
  g_string_append_printf (json, ",\"thinning\":%" G_GUINT64_FORMAT "}", thinning);
}

static GString *
pack (const TachoHtmlFit *fit)
{
  const TachoFlame *flame = fit->flame;
  const TachoAmount total = flame->profile->total;
  g_autoptr (GString) numbers = g_string_new (NULL);
  g_autoptr (GString) json = g_string_new (NULL);
  g_autoptr (GPtrArray) functions = put_tree (numbers, fit);
  guint64 unit = put_rows (numbers, fit);
  GString *packed = g_string_new (NULL);
  g_autoptr (TachoGzip) gzip = tacho_gzip_new (packed);

  append_text (g_string_append (json, "{\"title\":"), flame->title);
  append_text (g_string_append (json, ",\"kind\":"), flame->profile->kind);
  append_texts (json, "facts", flame->facts);
  append_notices (json, fit);
  g_string_append_printf (json, ",\"is_time\":%s,\"unit\":%" G_GUINT64_FORMAT ",\"period\":%.0f",
                          flame->profile->is_time ? "true" : "false", unit,
                          total.count > 0 ? (double) total.weight / (double) total.count : 0);
  if (flame->diff != NULL)
    append_diff (json, flame->diff, fit->thinning);
  append_time (json, fit);
  append_tasks (json, fit->tasks);
  append_functions (json, functions);
  g_string_append_printf (json, ",\"nodes\":%u,\"cells\":%u,\"rows\":%u}", fit->n_nodes,
                          fit->n_cells, fit->rows->len);
  tacho_gzip_write (gzip, g_string_append_c (json, '\0'));
  tacho_gzip_write (gzip, numbers);
  tacho_gzip_finish (gzip);
  return packed;
}

static gboolean
write_page (TachoFlame *flame, TachoOutput *out)
{
  g_autoptr (TachoHtmlFit) fit = tacho_html_fit_new (flame);
  g_autoptr (GString) packed = pack (fit);
  g_autofree char *base64 = NULL;

  while (packed->len > MAX_PACKED_SIZE &&
         tacho_html_fit_shrink (fit, (double) packed->len / MAX_PACKED_SIZE))
    {
      g_string_free (packed, TRUE);
      packed = pack (fit);
    }
  base64 = g_base64_encode ((const guchar *) packed->str, packed->len);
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
