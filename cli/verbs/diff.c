/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `tacho diff`: what grew and shrank between two captures or two stretches of time. */
#include "base/error.h"
#include "cli/input/filter-options.h"
#include "cli/input/sides.h"
#include "cli/verbs.h"
#include "report/formats/formats.h"
#include "report/kind.h"
#include "report/views/diff-report.h"
#include "report/warnings.h"

#include <math.h>

#define EXIT_GREW 3

typedef struct
{
  TachoBaseline baseline;
  char *by;
  char *fail_above;
  char *format;
  char *path;
  char *limit;
  gboolean absolute;
  gboolean shares;
  gboolean json;
  gboolean wide;
} Options;

/* What the options ask for. */
typedef struct
{
  const TachoFormat *format; /* NULL for text and JSON */
  TachoGrouping grouping;
  int limit;
  double most_growth; /* negative without a gate */
} Plan;

/* Leaves @format NULL for text and JSON. */
static gboolean
choose_format (Options *options, const TachoFormat **format, GError **error)
{
  g_autofree char *names = tacho_formats_list (TRUE);
  const char *name = options->format;

  if (options->json && name != NULL && !g_str_equal (name, "json"))
    return tacho_fail (error, TACHO_ERROR_USAGE, "give either --json or --format, not both");
  if (name == NULL && options->path != NULL && !options->json)
    {
      *format =
          g_str_has_suffix (options->path, ".txt") ? NULL : tacho_format_by_path (options->path);
      name = g_str_has_suffix (options->path, ".json") ? "json" : *format ? (*format)->name : NULL;
    }
  options->json |= g_strcmp0 (name, "json") == 0;
  *format = NULL;
  if (options->json || name == NULL || g_str_equal (name, "text"))
    return TRUE;
  *format = tacho_format_by_name (name);
  if (*format == NULL || (*format)->write_diff == NULL)
    return tacho_fail (error, TACHO_ERROR_USAGE,
                       "a diff has no format '%s'; choose one of text, json, %s", name, names);
  return TRUE;
}

/* @limit is a part of 1, or negative if there is none. */
static gboolean
parse_gate (const char *text, double *limit, GError **error)
{
  char *end = NULL;

  *limit = text != NULL ? g_ascii_strtod (text, &end) / 100 : -1;
  if (text == NULL || (end != text && isfinite (*limit) && *limit >= 0 &&
                       (*end == '\0' || g_str_equal (end + strspn (end, " "), "%"))))
    return TRUE;
  return tacho_fail (error, TACHO_ERROR_USAGE,
                     "--fail-above takes a percentage such as 10%% or 2.5%%, not '%s'", text);
}

/* A side may be idle, such as a unit before it was started, but it must have been recorded. */
static gboolean
check_samples (TachoProfile *const *profiles, gboolean may_be_idle, GError **error)
{
  for (guint side = 0; side < 2; side++)
    {
      TachoProfile *profile = profiles[side];
      g_autoptr (GPtrArray) warnings =
          profile->n_rows == 0 ? tacho_warnings_collect (profile) : NULL;

      if (profile->n_rows == 0 &&
          (!may_be_idle || !tacho_profile_take_kind (profile, profiles[!side])))
        return tacho_fail (error, TACHO_ERROR_NOT_FOUND, "nothing to compare %s: %s",
                           side == 0 ? "before" : "after",
                           ((const TachoNote *) warnings->pdata[0])->text);
      for (guint run = 0; profile->n_runs > 1 && run < profile->n_runs; run++)
        if (tacho_profile_get_run (profile, run).n_rows == 0)
          return tacho_fail (
              error, TACHO_ERROR_NOT_FOUND,
              "the run %s has no samples to compare, or only those of another run",
              tacho_reader_get_name (tacho_merge_get_readers (profile->merge)->pdata[run]));
    }
  return TRUE;
}

static gboolean
check_comparable (TachoProfile *const *profiles, gboolean absolute, GError **error)
{
  const char *first = profiles[0]->kind, *second = profiles[1]->kind;

  if (tacho_kinds_are_alike (first, second) || (profiles[0]->is_time && profiles[1]->is_time))
    return TRUE;
  /* Folded text does not say what it counts. */
  if (!absolute && (g_str_equal (first, "samples") || g_str_equal (second, "samples")))
    return TRUE;
  return tacho_fail (
      error, TACHO_ERROR_FAILED, "cannot compare samples of %s with samples of %s; %s", first,
      second, absolute ? "try without --absolute" : "pick a kind that both have with --event");
}

/* Folded text does not say what it counts, but the frames of states show that it has waits. */
static gboolean
shows_waits (const TachoProfile *profile)
{
  for (guint32 id = 1; profile->is_folded && id < tacho_frames_count_functions (profile->frames);
       id++)
    if (g_str_has_prefix (tacho_frames_get_function (profile->frames, id)->name, "[wait:"))
      return TRUE;
  return profile->time != TACHO_TIME_CPU;
}

/* If only one side has waits, reads that again without them. */
static gboolean
even_out (TachoInput *input, TachoProfile **profile, const TachoProfile *other, const char *side,
          TachoProfileFlags flags, GError **error)
{
  if (!shows_waits (*profile) || shows_waits (other))
    return TRUE;
  if ((*profile)->is_folded || !tacho_input_default_time (input, TACHO_TIME_CPU))
    return tacho_fail (
        error, TACHO_ERROR_FAILED,
        "cannot compare wall time with CPU time: only the %s side has waits; export it "
        "with --time cpu, or record both with --wall",
        side);
  tacho_cli_say ("warning: only the %s side has waits, so this compares CPU time; record both "
                 "with --wall to compare waiting too",
                 side);
  tacho_profile_free (*profile);
  *profile = tacho_input_aggregate_full (input, 0, flags, error);
  return *profile != NULL;
}

static gboolean
aggregate (const TachoSides *sides, TachoProfileFlags flags, TachoProfile **before,
           TachoProfile **after, GError **error)
{
  return (*before = tacho_input_aggregate_full (sides->before, 0, flags, error)) != NULL &&
         (*after = tacho_input_aggregate_full (sides->after, 0, flags, error)) != NULL &&
         even_out (sides->before, before, *after, "earlier", flags, error) &&
         even_out (sides->after, after, *before, "later", flags, error);
}

static TachoProfileFlags
choose_flags (const Plan *plan, const TachoSides *sides)
{
  return tacho_grouping_get_flags (plan->grouping) | (sides->are_runs ? TACHO_PROFILE_RUNS : 0);
}

static gboolean
make_plan (Options *options, Plan *plan, GError **error)
{
  if (options->absolute && options->shares)
    return tacho_fail (error, TACHO_ERROR_USAGE, "give either --absolute or --shares, not both");
  if (!choose_format (options, &plan->format, error) ||
      !tacho_parse_limit (options->limit, &plan->limit, error) ||
      !parse_gate (options->fail_above, &plan->most_growth, error) ||
      (options->by != NULL && !tacho_grouping_parse (options->by, &plan->grouping, error)))
    return FALSE;
  if (plan->grouping == TACHO_BY_TREE)
    return tacho_fail (error, TACHO_ERROR_USAGE, "a diff has no tree of processes; try --by comm");
  return plan->format == NULL || plan->grouping == TACHO_BY_FUNCTION ||
         tacho_fail (error, TACHO_ERROR_USAGE, "--by gives text or json; %s shows stacks",
                     plan->format->name);
}

/* A gate is for runs of the same work. Shares would pass one that is slower all over, and so would
 * the CPUs in use. Only stretches of a service's life have no other measure. */
static gboolean
choose_gate_measure (TachoProfile *const *profiles, TachoMeasure *measure, GError **error)
{
  gboolean has_stretch = FALSE;

  for (guint side = 0; side < 2; side++)
    {
      const GPtrArray *readers = tacho_merge_get_readers (profiles[side]->merge);

      for (guint i = 0; i < readers->len; i++)
        {
          const char *kind = tacho_reader_get_meta (readers->pdata[i], "target_kind");
          const char *ended = tacho_reader_get_meta (readers->pdata[i], "ended");

          has_stretch |= kind != NULL && !g_str_equal (kind, "command");
          if (g_strcmp0 (kind, "command") == 0 && g_strcmp0 (ended, "target") != 0)
            return tacho_fail (error, TACHO_ERROR_FAILED,
                               "the command in %s did not run to its end, so its cost is not known",
                               tacho_reader_get_name (readers->pdata[i]));
        }
    }
  *measure =
      has_stretch && *measure == TACHO_MEASURE_RATE ? TACHO_MEASURE_RATE : TACHO_MEASURE_AMOUNT;
  return TRUE;
}

static gboolean
choose_measure (const Options *options, const TachoSides *sides, TachoProfile *const *profiles,
                TachoMeasure *measure, GError **error)
{
  *measure = options->absolute ? TACHO_MEASURE_AMOUNT
             : options->shares ? TACHO_MEASURE_SHARE
                               : tacho_measure_choose (profiles[0], profiles[1]);
  return options->fail_above == NULL || options->shares || *measure == TACHO_MEASURE_AMOUNT ||
         (sides->are_ranges && *measure == TACHO_MEASURE_RATE) ||
         choose_gate_measure (profiles, measure, error);
}

static TachoDiff *
compare (const Options *options, const Plan *plan, const TachoSides *sides, TachoProfile *before,
         TachoProfile *after, GError **error)
{
  TachoProfile *profiles[] = { before, after };
  TachoPairing pairing = sides->are_one_input ? TACHO_PAIR_BY_NAME : TACHO_PAIR_BY_FUNCTIONS;
  TachoMeasure measure;

  if (!check_samples (profiles, sides->are_ranges && !options->shares, error))
    return NULL;
  if (!choose_measure (options, sides, profiles, &measure, error) ||
      !check_comparable (profiles, measure == TACHO_MEASURE_AMOUNT, error))
    return NULL;
  if (plan->grouping != TACHO_BY_FUNCTION)
    return tacho_diff_new_by (before, after, measure, plan->grouping);

  /* Folded text names no files, whether it is read or written. */
  if (before->is_folded || after->is_folded || plan->format == tacho_format_by_name ("folded"))
    pairing = TACHO_PAIR_ALL;
  return tacho_diff_new (before, after, measure, pairing);
}

static gboolean
write_result (const TachoDiff *diff, const TachoGate *gate, const Options *options,
              const Plan *plan, TachoOutput *out, GError **error)
{
  TachoLayout layout = tacho_layout_for_fd (tacho_output_get_fd (out));

  if (options->wide || (!layout.has_width && plan->limit != 0))
    layout.width = TACHO_UNLIMITED;
  if (options->json)
    tacho_write_diff_json (diff, gate, plan->limit, out);
  else if (plan->format == NULL)
    tacho_write_diff_text (diff, gate, &layout, plan->limit, out);
  else if (!plan->format->write_diff (diff, out, error))
    return FALSE;
  return tacho_output_finish (out, error);
}

static gboolean
run (TachoInput *input, char **operands, Options *options, TachoGate *gate, GError **error)
{
  g_auto (TachoSides) sides = { .after = input };
  g_autoptr (TachoOutput) out = NULL;
  g_autoptr (TachoProfile) before = NULL;
  g_autoptr (TachoProfile) after = NULL;
  g_autoptr (TachoDiff) diff = NULL;
  g_autoptr (GPtrArray) warnings = NULL;
  Plan plan = { 0 };

  if (!make_plan (options, &plan, error) ||
      !tacho_sides_open (&sides, operands, &options->baseline, error) ||
      !tacho_input_check_output (sides.before, options->path, error) ||
      !tacho_input_check_output (sides.after, options->path, error) ||
      (out = tacho_output_create (options->path,
                                  plan.format != NULL ? plan.format->name
                                  : options->json     ? "json"
                                                      : "text",
                                  error)) == NULL ||
      !aggregate (&sides, choose_flags (&plan, &sides), &before, &after, error) ||
      (diff = compare (options, &plan, &sides, before, after, error)) == NULL)
    return FALSE;
  if (plan.most_growth >= 0)
    *gate = tacho_gate_judge (diff, plan.most_growth);
  if (plan.format != NULL)
    {
      warnings = tacho_input_redact (sides.before, before);
      g_ptr_array_extend_and_steal (warnings, tacho_input_redact (sides.after, after));
    }
  if (!write_result (diff, plan.most_growth >= 0 ? gate : NULL, options, &plan, out, error))
    return FALSE;
  if (warnings != NULL)
    tacho_input_say_warnings (warnings);

  /* The log of a CI job should say why it failed. */
  if (plan.most_growth >= 0 && (plan.format != NULL || options->json || options->path != NULL))
    {
      g_autofree char *verdict = tacho_gate_describe (gate, diff);

      tacho_cli_say ("%s", verdict);
    }
  return TRUE;
}

int
tacho_verb_diff (const TachoGlobals *globals, int argc, char **argv)
{
  Options options = { 0 };
  TachoGate gate = { 0 };
  gboolean is_split = FALSE; /* only for --help: see tacho_sides_mark */
  const GOptionEntry entries[] = {
    { "baseline-since", 0, 0, G_OPTION_ARG_FILENAME, &options.baseline.since,
      "Where the earlier range starts", "TIME" },
    { "baseline-until", 0, 0, G_OPTION_ARG_FILENAME, &options.baseline.until, "Where it ends",
      "TIME" },
    { "against", 0, 0, G_OPTION_ARG_FILENAME, &options.baseline.against,
      "The earlier range is the same, so long before", "DURATION" },
    { "after", 0, 0, G_OPTION_ARG_NONE, &is_split, "The captures that follow are the later side",
      NULL },
    { "by", 0, 0, G_OPTION_ARG_FILENAME, &options.by, "Compare units, say, and not functions",
      "WHAT" },
    { "fail-above", 0, 0, G_OPTION_ARG_FILENAME, &options.fail_above,
      "Exit with 3 for a significant growth past this", "PERCENT" },
    { "absolute", 0, 0, G_OPTION_ARG_NONE, &options.absolute,
      "Compare amounts of time, whatever was recorded", NULL },
    { "shares", 0, 0, G_OPTION_ARG_NONE, &options.shares, "Compare shares of each side's total",
      NULL },
    { "format", 'f', 0, G_OPTION_ARG_FILENAME, &options.format,
      "text, json, folded, or a flame graph: html, svg", "NAME" },
    { "output", 'o', 0, G_OPTION_ARG_FILENAME, &options.path,
      "Write FILE, whose ending tells the format", "FILE" },
    { "json", 0, 0, G_OPTION_ARG_NONE, &options.json, "The same as --format json", NULL },
    { "limit", 'n', 0, G_OPTION_ARG_FILENAME, &options.limit,
      "Print N rows a section, or with 0 all", "N" },
    { "wide", 0, 0, G_OPTION_ARG_NONE, &options.wide, "Never shorten a name", NULL },
    G_OPTION_ENTRY_NULL,
  };
  g_autoptr (GOptionContext) context = tacho_cli_context_new (
      "[BEFORE [AFTER] | BEFORE... --after AFTER...]",
      "Shows which functions grew and shrank, apart from what sampling noise explains: in CPU "
      "time\n"
      "for two commands that ran to their end, and in CPUs in use for two stretches of time.\n"
      "Recordings made with --wall are compared in thread time.\n"
      "With no capture it compares two ranges of the history, and with one, two ranges of that.",
      "  tacho diff old.tacho new.tacho\n"
      "  tacho diff old.tacho new.tacho -o diff.html\n"
      "  tacho diff old-*.tacho --after new-*.tacho --fail-above 10%\n"
      "  tacho diff --since -1h --against 1d --by unit\n"
      "  tacho diff --baseline-since 02:00 --baseline-until 03:00 --since 03:10 --until 03:15\n",
      entries);
  g_autoptr (TachoInput) input = tacho_input_new (globals, context);
  g_autoptr (GError) error = NULL;
  gboolean done;
  int status;

  tacho_input_add_redaction (input, context);
  tacho_sides_mark (argv);
  done = tacho_cli_parse (context, &argc, &argv, &error) &&
         run (input, argv + 1, &options, &gate, &error);
  g_free (options.baseline.against);
  g_free (options.by);
  g_free (options.fail_above);
  g_free (options.baseline.since);
  g_free (options.baseline.until);
  g_free (options.format);
  g_free (options.path);
  g_free (options.limit);

  /* A closed pipe is no error, but must not open the gate. */
  if (!done && (status = tacho_cli_fail (error)) != 0)
    return status;
  return gate.has_failed ? EXIT_GREW : 0;
}
