/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/views/diff-report.h"

#include "report/output/grid.h"
#include "report/views/summary.h"
#include "report/warnings.h"

#include <math.h>
#include <string.h>

#define ROWS 8
#define MINOR_ROWS 4

typedef enum
{
  WAITED,
  GREW,
  SHRANK,
  CALLERS, /* only the total changed */
  NOISE,
  N_SECTIONS,
} Section;

static const char *const side_names[] = { "before", "after" };

static Section
classify (const TachoDiffEntry *entry)
{
  /* A function may be in this section and in one of the next two. */
  if (entry->waited.significant && !entry->self.significant)
    return WAITED;
  if (entry->self.significant)
    return tacho_change_get_delta (&entry->self) > 0 ? GREW : SHRANK;
  return entry->total.significant ? CALLERS : NOISE;
}

static void
add_change (TachoGrid *grid, const TachoDiff *diff, const TachoChange *change)
{
  double delta = tacho_change_get_delta (change);
  TachoStyle style = !change->significant ? TACHO_DIM : delta > 0 ? TACHO_RED : TACHO_GREEN;

  if (diff->measure != TACHO_MEASURE_SHARE)
    {
      g_autofree char *size = tacho_measure_format (diff->measure, diff->profiles[1], fabs (delta));

      tacho_grid_add (grid, style, "%c%s", delta < 0 ? '-' : '+', size);
    }
  else
    tacho_grid_add (grid, style, "%+7.1f", 100 * delta);
  for (guint side = 0; side < 2; side++)
    {
      const TachoProfile *profile = diff->profiles[side];

      if (diff->measure == TACHO_MEASURE_SHARE)
        {
          tacho_grid_add_share (grid, change->value[side], FALSE);
          tacho_grid_take (grid, tacho_format_weight (profile, change->amount[side].weight));
        }
      else
        {
          g_autofree char *value =
              tacho_measure_format (diff->measure, profile, change->value[side]);

          tacho_grid_add (grid, TACHO_PLAIN, "%s", value);
        }
    }
}

static const TachoChange *
get_change (const TachoDiffEntry *entry, Section section)
{
  return section == WAITED ? &entry->waited : section == CALLERS ? &entry->total : &entry->self;
}

static int
compare_changes (gconstpointer a, gconstpointer b, gpointer section)
{
  double x = fabs (
      tacho_change_get_delta (get_change (*(TachoDiffEntry *const *) a, *(Section *) section)));
  double y = fabs (
      tacho_change_get_delta (get_change (*(TachoDiffEntry *const *) b, *(Section *) section)));

  return (x < y) - (x > y);
}

static gboolean
have_same_total (const TachoDiffEntry *a, const TachoDiffEntry *b)
{
  return memcmp (a->total.amount, b->total.amount, sizeof a->total.amount) == 0;
}

/* By function, a node whose whole total is that of one callee, which says the same better. */
static const TachoDiffEntry **
find_relays (const TachoDiff *diff)
{
  const TachoDiffEntry **relays = g_new0 (const TachoDiffEntry *, diff->n_functions);

  for (guint32 id = 1; id < diff->n_nodes; id++)
    {
      const TachoDiffEntry *callee = &diff->nodes[id].entry;
      const TachoDiffEntry *caller = &diff->nodes[diff->nodes[id].parent].entry;

      if (diff->nodes[id].parent != 0 && caller->total.significant &&
          caller->function != callee->function && have_same_total (caller, callee))
        relays[caller->function] = caller;
    }
  return relays;
}

static void
drop_relays (const TachoDiff *diff, GPtrArray *entries)
{
  g_autofree const TachoDiffEntry **relays = find_relays (diff);

  for (guint i = entries->len; i-- > 0;)
    {
      const TachoDiffEntry *entry = entries->pdata[i];
      const TachoDiffEntry *relay = relays[entry->function];

      if (relay != NULL && have_same_total (relay, entry))
        g_ptr_array_remove_index (entries, i);
    }
}

static GPtrArray *
list_section (const TachoDiff *diff, Section section)
{
  GPtrArray *entries = g_ptr_array_new ();

  for (TachoDiffEntry *entry = diff->functions; entry < diff->functions + diff->n_functions;
       entry++)
    if ((section == WAITED ? entry->waited.significant : classify (entry) == section) &&
        (section != NOISE || tacho_change_get_delta (&entry->self) != 0))
      g_ptr_array_add (entries, entry);
  if (section == CALLERS)
    drop_relays (diff, entries);
  if (section == CALLERS || section == WAITED)
    g_ptr_array_sort_with_data (entries, compare_changes, &section);
  return entries;
}

static const char *
name_noise (const TachoDiff *diff)
{
  return tacho_diff_has_runs (diff) ? "the noise of sampling and of runs" : "sampling noise";
}

static void
append_section (GString *out, const TachoLayout *layout, const TachoDiff *diff, Section section,
                int limit)
{
  static const char *const headings[N_SECTIONS] = {
    [WAITED] = "Waited more or less",
    [GREW] = "Grew",
    [SHRANK] = "Shrank",
    [CALLERS] = "Changed in what they call (total)",
    [NOISE] = "Within ",
  };
  const gboolean by_function = diff->grouping == TACHO_BY_FUNCTION;
  g_autofree char *row_name = g_strdup (tacho_grouping_get_name (diff->grouping));
  g_autoptr (GPtrArray) entries = list_section (diff, section);
  g_autoptr (TachoGrid) grid = tacho_grid_new ();
  gboolean has_shares = diff->measure == TACHO_MEASURE_SHARE;
  guint rows = limit != 0 ? (guint) limit : section < CALLERS ? ROWS : MINOR_ROWS;

  if (entries->len == 0)
    return;
  tacho_grid_add_column (grid, has_shares ? "Points" : "Change", TACHO_COLUMN_NUMBER);
  for (guint side = 0; side < 2; side++)
    {
      tacho_grid_add_column (grid, side == 0 ? "Before" : "After", TACHO_COLUMN_NUMBER);
      if (has_shares)
        tacho_grid_add_column (grid, tacho_profile_get_heading (diff->profiles[side]),
                               TACHO_COLUMN_NUMBER);
    }
  row_name[0] = g_ascii_toupper (row_name[0]);
  tacho_grid_add_column (grid, row_name, by_function ? TACHO_COLUMN_FUNCTION : TACHO_COLUMN_TEXT);
  if (by_function)
    tacho_grid_add_column (grid, "Library", TACHO_COLUMN_TEXT);
  for (guint i = 0; i < MIN (entries->len, rows); i++)
    {
      const TachoDiffEntry *entry = entries->pdata[i];

      add_change (grid, diff, get_change (entry, section));
      if (by_function)
        tacho_grid_add_function (grid, entry->name, entry->marks);
      tacho_grid_add (grid, by_function ? TACHO_DIM : TACHO_PLAIN, "%s",
                      by_function ? entry->library : entry->name);
    }
  g_string_append_c (out, '\n');
  tacho_append_line (out, layout, TACHO_BOLD, "%s%s%s", headings[section],
                     section == NOISE ? name_noise (diff) : "",
                     by_function && section != WAITED && section != CALLERS ? " (self)" : "");
  tacho_grid_append (grid, out, layout, (int) rows);
  if (entries->len > rows)
    tacho_append_line (out, layout, TACHO_DIM, "    ... and %u more", entries->len - rows);
}

static gboolean
has_changed (const TachoDiff *diff)
{
  for (guint32 i = 0; i < diff->n_functions; i++)
    if (classify (&diff->functions[i]) != NOISE)
      return TRUE;
  return FALSE;
}

void
tacho_write_diff_text (const TachoDiff *diff, const TachoGate *gate, const TachoLayout *layout,
                       int limit, TachoOutput *out)
{
  GString *text = tacho_output_get_buffer (out);
  g_autoptr (GString) footer = g_string_new (NULL);
  g_autofree char *measure = tacho_diff_describe (diff);
  g_autofree char *caution = tacho_diff_dup_caution (diff);

  for (guint side = 0; side < 2; side++)
    {
      g_autofree char *title = tacho_profile_dup_title (diff->profiles[side]);
      g_autofree char *amounts = tacho_summary_describe (diff->profiles[side]);
      g_autofree char *runs = g_strdup_printf ("%u runs: ", diff->profiles[side]->n_runs);
      g_autofree char *label = g_strdup_printf ("Warning (%s): ", side_names[side]);
      g_autoptr (GPtrArray) warnings = tacho_warnings_collect (diff->profiles[side]);

      tacho_append_line (text, layout, TACHO_BOLD, "%-8s%s",
                         side == 0 ? "Before:" : "After:", title);
      tacho_append_line (text, layout, TACHO_PLAIN, "%-8s%s%s", "",
                         diff->profiles[side]->n_runs > 1 ? runs : "", amounts);
      tacho_summary_append_notes (footer, layout, label, warnings, TACHO_UNLIMITED);
    }
  tacho_append_line (text, layout, TACHO_PLAIN, "Comparing %s", measure);
  if (caution != NULL)
    tacho_append_wrapped (text, layout, TACHO_PLAIN, "", caution);
  if (!has_changed (diff))
    {
      g_autofree char *none = g_strdup_printf (
          "No %s%s changed by more than %s.", tacho_grouping_get_name (diff->grouping),
          diff->measure == TACHO_MEASURE_SHARE ? "'s share" : "", name_noise (diff));

      g_string_append_c (text, '\n');
      tacho_append_wrapped (text, layout, TACHO_PLAIN, "", none);
    }
  for (Section section = 0; section < N_SECTIONS; section++)
    append_section (text, layout, diff, section, limit);
  if (footer->len > 0)
    g_string_append_printf (text, "\n%s", footer->str);
  if (gate != NULL)
    {
      g_autofree char *verdict = tacho_gate_describe (gate, diff);

      g_string_append_c (text, '\n');
      tacho_append_wrapped (text, layout, gate->has_failed ? TACHO_RED : TACHO_GREEN, "", verdict);
    }
}

static void
add_change_json (TachoJson *json, const char *key, const TachoDiff *diff, const TachoChange *change)
{
  tacho_json_open (json, key, '{');
  for (guint side = 0; side < 2; side++)
    tacho_summary_add_amount (json, side_names[side], diff->profiles[side], change->amount[side]);
  tacho_json_double (json, "change", tacho_change_get_delta (change));
  tacho_json_bool (json, "significant", change->significant);
  tacho_json_close (json, '}');
}

static void
add_gate_json (TachoJson *json, const TachoGate *gate)
{
  tacho_json_open (json, "gate", '{');
  tacho_json_bool (json, "failed", gate->has_failed);
  tacho_json_double (json, "limit", gate->limit);
  tacho_json_double (json, "growth", gate->growth);
  tacho_json_double (json, "margin", gate->margin);
  tacho_json_string (json, "name", gate->name);
  tacho_json_close (json, '}');
}

void
tacho_write_diff_json (const TachoDiff *diff, const TachoGate *gate, int limit, TachoOutput *out)
{
  TachoJson json = { .out = tacho_output_get_buffer (out) };
  const gboolean by_function = diff->grouping == TACHO_BY_FUNCTION;
  guint32 rows = limit != 0 ? MIN ((guint32) limit, diff->n_functions) : diff->n_functions;

  tacho_json_open (&json, NULL, '{');
  for (guint side = 0; side < 2; side++)
    {
      tacho_json_open (&json, side_names[side], '{');
      tacho_summary_add_json_with_warnings (&json, diff->profiles[side]);
      tacho_json_uint (&json, "runs", diff->profiles[side]->n_runs);
      tacho_json_close (&json, '}');
    }
  tacho_json_string (&json, "measure", tacho_measure_get_key (diff->measure));
  tacho_json_bool (&json, "absolute", diff->measure == TACHO_MEASURE_AMOUNT);
  if (gate != NULL)
    add_gate_json (&json, gate);
  tacho_json_string (&json, "by", tacho_grouping_get_name (diff->grouping));
  tacho_json_open (&json, by_function ? "functions" : "groups", '[');
  for (guint32 i = 0; i < rows && tacho_output_drain (out); i++)
    {
      const TachoDiffEntry *entry = &diff->functions[i];

      tacho_json_open (&json, NULL, '{');
      if (by_function)
        {
          tacho_summary_add_function (&json, entry->name, entry->library, entry->marks);
          tacho_json_name (&json, "file", entry->path);
        }
      else
        tacho_json_string (&json, "name", entry->name);
      add_change_json (&json, "self", diff, &entry->self);
      add_change_json (&json, "total", diff, &entry->total);
      if (by_function && diff->profiles[1]->time != TACHO_TIME_CPU)
        add_change_json (&json, "waited", diff, &entry->waited);
      tacho_json_close (&json, '}');
    }
  tacho_json_close (&json, ']');
  tacho_json_finish (&json);
}
