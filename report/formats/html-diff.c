/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/formats/html-diff.h"

#include "report/formats/html-json.h"

static gboolean
can_measure (TachoMeasure measure, const TachoProfile *before, const TachoProfile *after)
{
  return before->is_time == after->is_time &&
         (measure != TACHO_MEASURE_RATE ||
          (!before->is_folded && !after->is_folded && tacho_profile_get_recorded_ns (before) > 1 &&
           tacho_profile_get_recorded_ns (after) > 1));
}

/* The page has the sum of each side's runs, and so cannot tell how they scatter. It gets the
 * verdicts on the whole sides instead, as texts of "0" and "1". */
static void
add_verdicts (TachoJson *json, const TachoHtmlFit *fit, const GArray *functions)
{
  const TachoFlame *flame = fit->flame;
  const TachoDiff *diff = flame->diff;
  g_autofree guint32 *entries = g_new0 (guint32, diff->n_functions + 1);
  g_autofree char *self = g_strnfill (functions->len, '0');
  g_autofree char *total = g_strnfill (functions->len, '0');
  g_autofree char *nodes = g_strnfill (fit->n_nodes, '0');

  for (guint32 i = 0; i < diff->n_functions; i++)
    entries[diff->functions[i].function + 1] = i;
  for (guint i = 1; i < functions->len; i++)
    {
      const TachoDiffEntry *entry =
          &diff->functions[entries[g_array_index (functions, guint32, i)]];

      self[i] = entry->self.significant ? '1' : '0';
      total[i] = entry->total.significant ? '1' : '0';
    }
  for (guint32 id = 0; id < flame->n_nodes; id++)
    if ((id == 0 || fit->numbers[id] != 0) &&
        diff->nodes[flame->origins[id]].entry.total.significant)
      nodes[fit->numbers[id]] = '1';
  tacho_json_open (json, "verdicts", '{');
  tacho_json_string (json, "self", self);
  tacho_json_string (json, "total", total);
  tacho_json_string (json, "nodes", nodes);
  tacho_json_close (json, '}');
}

/* Shares need no divisors, since the page takes them of whatever it shows. */
void
tacho_html_add_diff (TachoJson *json, const TachoHtmlFit *fit, const GArray *functions)
{
  const TachoDiff *diff = fit->flame->diff;

  tacho_json_open (json, "diff", '{');
  tacho_json_string (json, "measure", tacho_measure_get_key (diff->measure));
  tacho_html_add_pair (json, "periods", diff->steps[0] * diff->divisors[0],
                       diff->steps[1] * diff->divisors[1]);
  for (TachoMeasure measure = TACHO_MEASURE_AMOUNT; measure <= TACHO_MEASURE_RATE; measure++)
    if (measure == diff->measure)
      tacho_html_add_pair (json, tacho_measure_get_key (measure), diff->divisors[0],
                           diff->divisors[1]);
    else if (can_measure (measure, diff->profiles[0], diff->profiles[1]))
      tacho_html_add_pair (json, tacho_measure_get_key (measure),
                           tacho_measure_get_divisor (measure, diff->profiles[0]),
                           tacho_measure_get_divisor (measure, diff->profiles[1]));
  if (tacho_diff_has_runs (diff))
    add_verdicts (json, fit, functions);
  tacho_json_close (json, '}');
}
