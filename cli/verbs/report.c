/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `tacho report`: where the time went, on one screen. */
#include "report/views/report.h"
#include "base/error.h"
#include "cli/input/filter-options.h"
#include "cli/input/input.h"
#include "cli/verbs.h"
#include "report/find-function.h"
#include "report/views/hot-path.h"
#include "report/wait-checks.h"
#include "report/waits.h"

#include <unistd.h>

#define PIPED_TREE_WIDTH 160

typedef struct
{
  char *by;
  char *callers;
  char *callees;
  char *wakers;
  char *limit;
  double min_percent;
  gboolean tree;
  gboolean wide;
  gboolean json;
} Options;

static gboolean
read_options (const Options *options, TachoReport *report, GError **error)
{
  if ((options->by != NULL) + (options->callers != NULL) + (options->callees != NULL) +
          (options->wakers != NULL) + options->tree >
      1)
    return tacho_fail (error, TACHO_ERROR_USAGE,
                       "give only one of --by, --callers, --callees, --wakers and --tree");
  if (!(options->min_percent >= 0 && options->min_percent <= 100))
    return tacho_fail (error, TACHO_ERROR_USAGE, "--min-percent takes a number from 0 to 100");
  report->min_share = options->min_percent / 100;
  report->by_line = g_strcmp0 (options->by, "line") == 0;
  return tacho_parse_limit (options->limit, &report->limit, error) &&
         (options->by == NULL || report->by_line ||
          tacho_grouping_parse (options->by, &report->grouping, error));
}

/* Asking for wakers or for states is asking for waits, which the history shows only on demand. */
static gboolean
choose_time (TachoInput *input, const Options *options, TachoGrouping grouping, GError **error)
{
  if (options->wakers == NULL && grouping != TACHO_BY_STATE)
    return TRUE;
  if (options->wakers != NULL &&
      tacho_filter_get_spec (tacho_input_get_filter (input))->time == TACHO_TIME_CPU)
    return tacho_fail (error, TACHO_ERROR_USAGE,
                       "--wakers needs waits, which --time cpu leaves out");
  if (!tacho_require_waits (tacho_input_get_merge (input),
                            options->wakers != NULL ? "--wakers" : "--by state", error))
    return FALSE;
  tacho_input_default_time (input, TACHO_TIME_WALL);
  return TRUE;
}

static gboolean
run (TachoInput *input, char **operands, const Options *options, GError **error)
{
  g_autoptr (TachoOutput) out = tacho_output_new (STDOUT_FILENO);
  g_autoptr (TachoProfile) profile = NULL;
  g_autoptr (TachoTree) tree = NULL;
  g_autoptr (TachoTree) around = NULL;
  g_autoptr (GPtrArray) waits = NULL;
  g_autofree gboolean *chosen = NULL;
  const char *function = options->callers != NULL   ? options->callers
                         : options->callees != NULL ? options->callees
                                                    : options->wakers;
  TachoLayout layout = tacho_layout_for_fd (STDOUT_FILENO);
  TachoReport report = { 0 };

  if (!read_options (options, &report, error) || !tacho_input_open (input, operands, error) ||
      !choose_time (input, options, report.grouping, error) ||
      (profile = tacho_input_aggregate_full (input, 0, tacho_grouping_get_flags (report.grouping),
                                             error)) == NULL)
    return FALSE;
  /* A function that is asked for by name may well be idle. */
  if (!options->json && function == NULL)
    tacho_profile_set_idle_aside (profile);
  report.tree = tree = tacho_tree_new_full (
      profile, profile->is_folded, options->tree ? report.min_share : TACHO_HOT_PATH_LEAST_SHARE);
  if (function != NULL &&
      (chosen = profile->n_rows > 0 ? tacho_lookup_function (tree, function, error)
                                    : g_new0 (gboolean, tree->n_costs)) == NULL)
    return FALSE;
  report.shows_wakers = options->wakers != NULL;
  report.shows_callers = options->callers != NULL;
  if (options->callers != NULL)
    report.paths = around = tacho_tree_new_callers (tree, chosen);
  else if (options->callees != NULL)
    report.paths = around = tacho_tree_new_callees (tree, chosen);
  else if (options->wakers != NULL)
    report.waits = waits = tacho_waits_collect_under (profile, tree, chosen);
  else if (options->tree)
    report.paths = tree;
  else if (report.grouping == TACHO_BY_FUNCTION && !report.by_line &&
           profile->time != TACHO_TIME_CPU)
    report.waits = waits = tacho_waits_collect (profile);

  /* A long listing in a pipe is meant for grep or a pager, unless a width was asked for. */
  if (options->wide || (!layout.has_width && report.limit != 0))
    layout.width = TACHO_UNLIMITED;
  else if (!layout.has_width && (report.paths != NULL || report.shows_wakers))
    layout.width = PIPED_TREE_WIDTH;
  if (options->json)
    tacho_write_report_json (&report, out);
  else
    tacho_write_report_text (&report, &layout, out);
  return tacho_output_finish (out, error);
}

int
tacho_verb_report (const TachoGlobals *globals, int argc, char **argv)
{
  Options options = { .min_percent = 0.5 };
  const GOptionEntry entries[] = {
    { "by", 0, 0, G_OPTION_ARG_FILENAME, &options.by,
      "line, library, process, thread, comm, command, tree, user, unit, cgroup, container, pod, "
      "host or state",
      "WHAT" },
    { "tree", 0, 0, G_OPTION_ARG_NONE, &options.tree, "Print the call tree", NULL },
    { "callers", 0, 0, G_OPTION_ARG_FILENAME, &options.callers, "Print who calls FUNCTION",
      "FUNCTION" },
    { "callees", 0, 0, G_OPTION_ARG_FILENAME, &options.callees, "Print what FUNCTION calls",
      "FUNCTION" },
    { "wakers", 0, 0, G_OPTION_ARG_FILENAME, &options.wakers,
      "Print who ended the waits in FUNCTION", "FUNCTION" },
    { "min-percent", 0, 0, G_OPTION_ARG_DOUBLE, &options.min_percent,
      "Leave out branches below P% of a tree (0.5)", "P" },
    { "limit", 'n', 0, G_OPTION_ARG_FILENAME, &options.limit, "Print N rows, or with 0 all", "N" },
    { "wide", 0, 0, G_OPTION_ARG_NONE, &options.wide, "Never shorten a name", NULL },
    { "json", 0, 0, G_OPTION_ARG_NONE, &options.json, "Print JSON", NULL },
    G_OPTION_ENTRY_NULL,
  };
  g_autoptr (GOptionContext) context = tacho_cli_context_new (
      "[CAPTURE...]",
      "Shows the hottest functions and the hot path, of captures, perf.data, folded stacks or\n"
      "the history. Self is a function's own share; Total includes what it calls.\n"
      "For a recording made with --wall, it starts with where threads waited.",
      "  tacho report\n"
      "  tacho report --callers malloc\n"
      "  tacho report --wakers cache_get\n"
      "  tacho report --since 03:10 --until 03:15 --unit postgresql\n"
      "  tacho report host1.tacho host2.tacho --by host\n",
      entries);
  g_autoptr (TachoInput) input = tacho_input_new (globals, context);
  g_autoptr (GError) error = NULL;
  gboolean done =
      tacho_cli_parse (context, &argc, &argv, &error) && run (input, argv + 1, &options, &error);

  g_free (options.by);
  g_free (options.callers);
  g_free (options.callees);
  g_free (options.wakers);
  g_free (options.limit);
  return done ? 0 : tacho_cli_fail (error);
}
