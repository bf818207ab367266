/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `tacho diff`: what grew and shrank between two captures or two stretches of time. */
#include "base/error.h"
#include "cli/input/filter-options.h"
#include "cli/input/input.h"
#include "cli/verbs.h"
#include "report/formats/formats.h"
#include "report/kind.h"
#include "report/views/diff-report.h"
#include "report/warnings.h"

typedef struct
{
  char *baseline_since;
  char *baseline_until;
  char *format;
  char *path;
  char *limit;
  gboolean absolute;
  gboolean shares;
  gboolean json;
  gboolean wide;
} Options;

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

static gboolean
open_sides (TachoInput *after, char **operands, const Options *options, TachoInput **before,
            TachoPairing *pairing, GError **error)
{
  gboolean by_time = options->baseline_since != NULL || options->baseline_until != NULL;
  guint count;

  operands += g_strcmp0 (operands[0], "--") == 0;
  count = g_strv_length (operands);
  if (count > 2 || (count < 2 && !by_time))
    return tacho_fail (
        error, TACHO_ERROR_USAGE,
        "give two captures, or two time ranges: --baseline-since and --baseline-until for "
        "the earlier, --since and --until for the later");
  if (count < 2 && !tacho_input_has_times (after))
    return tacho_fail (error, TACHO_ERROR_USAGE,
                       "give the later time range too, with --since and --until");

  /* Within one input, a program of another name is another program and not another build. */
  *pairing = count == 2 && !g_str_equal (operands[0], operands[1]) ? TACHO_PAIR_BY_FUNCTIONS
                                                                   : TACHO_PAIR_BY_NAME;
  *before = tacho_input_open_like (after, (char *[]){ operands[0], NULL }, options->baseline_since,
                                   options->baseline_until, error);
  return *before != NULL && tacho_input_open (after, operands + (count == 2), error);
}

static gboolean
check_comparable (TachoProfile *const *profiles, gboolean absolute, GError **error)
{
  const char *first = profiles[0]->kind, *second = profiles[1]->kind;

  for (guint side = 0; side < 2; side++)
    if (profiles[side]->n_rows == 0)
      {
        g_autoptr (GPtrArray) warnings = tacho_warnings_collect (profiles[side]);

        return tacho_fail (error, TACHO_ERROR_NOT_FOUND, "nothing to compare %s: %s",
                           side == 0 ? "before" : "after",
                           ((const TachoNote *) warnings->pdata[0])->text);
      }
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
          GError **error)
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
  *profile = tacho_input_aggregate_full (input, 0, TACHO_PROFILE_NO_TASKS, error);
  return *profile != NULL;
}

static gboolean
write_result (const TachoDiff *diff, const Options *options, const TachoFormat *format, int limit,
              TachoOutput *out, GError **error)
{
  TachoLayout layout = tacho_layout_for_fd (tacho_output_get_fd (out));

  if (options->wide || (!layout.has_width && limit != 0))
    layout.width = TACHO_UNLIMITED;
  if (options->json)
    tacho_write_diff_json (diff, limit, out);
  else if (format == NULL)
    tacho_write_diff_text (diff, &layout, limit, out);
  else if (!format->write_diff (diff, out, error))
    return FALSE;
  return tacho_output_finish (out, error);
}

static gboolean
run (TachoInput *after, char **operands, Options *options, GError **error)
{
  g_autoptr (TachoInput) before = NULL;
  g_autoptr (TachoOutput) out = NULL;
  g_autoptr (TachoProfile) first = NULL;
  g_autoptr (TachoProfile) second = NULL;
  g_autoptr (TachoDiff) diff = NULL;
  g_autoptr (GPtrArray) warnings = NULL;
  const TachoFormat *format = NULL;
  TachoPairing pairing = TACHO_PAIR_BY_NAME;
  TachoMeasure measure;
  int limit;

  if (options->absolute && options->shares)
    return tacho_fail (error, TACHO_ERROR_USAGE, "give either --absolute or --shares, not both");
  if (!choose_format (options, &format, error) ||
      !tacho_parse_limit (options->limit, &limit, error) ||
      !open_sides (after, operands, options, &before, &pairing, error) ||
      !tacho_input_check_output (before, options->path, error) ||
      !tacho_input_check_output (after, options->path, error) ||
      (out = tacho_output_create (options->path,
                                  format != NULL  ? format->name
                                  : options->json ? "json"
                                                  : "text",
                                  error)) == NULL ||
      (first = tacho_input_aggregate_full (before, 0, TACHO_PROFILE_NO_TASKS, error)) == NULL ||
      (second = tacho_input_aggregate_full (after, 0, TACHO_PROFILE_NO_TASKS, error)) == NULL ||
      !even_out (before, &first, second, "earlier", error) ||
      !even_out (after, &second, first, "later", error) ||
      !check_comparable ((TachoProfile *[]){ first, second }, options->absolute, error))
    return FALSE;

  /* Folded text names no files, whether it is read or written. */
  if (first->is_folded || second->is_folded || format == tacho_format_by_name ("folded"))
    pairing = TACHO_PAIR_ALL;
  measure = options->absolute ? TACHO_MEASURE_AMOUNT
            : options->shares ? TACHO_MEASURE_SHARE
                              : tacho_measure_choose (first, second);
  diff = tacho_diff_new (first, second, measure, pairing);
  if (format == NULL)
    return write_result (diff, options, format, limit, out, error);

  warnings = tacho_input_redact (before, first);
  g_ptr_array_extend_and_steal (warnings, tacho_input_redact (after, second));
  if (!write_result (diff, options, format, limit, out, error))
    return FALSE;
  tacho_input_say_warnings (warnings);
  return TRUE;
}

int
tacho_verb_diff (const TachoGlobals *globals, int argc, char **argv)
{
  Options options = { 0 };
  const GOptionEntry entries[] = {
    { "baseline-since", 0, 0, G_OPTION_ARG_FILENAME, &options.baseline_since,
      "Where the earlier range starts", "TIME" },
    { "baseline-until", 0, 0, G_OPTION_ARG_FILENAME, &options.baseline_until, "Where it ends",
      "TIME" },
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
      "[BEFORE [AFTER]]",
      "Shows which functions grew and shrank, apart from what sampling noise explains: in CPU "
      "time\n"
      "for two commands that ran to their end, and in CPUs in use for two stretches of time.\n"
      "Recordings made with --wall are compared in thread time.\n"
      "With no capture it compares two ranges of the history, and with one, two ranges of that.",
      "  tacho diff old.tacho new.tacho\n"
      "  tacho diff old.tacho new.tacho -o diff.html\n"
      "  tacho diff --baseline-since 02:00 --baseline-until 03:00 --since 03:10 --until 03:15\n",
      entries);
  g_autoptr (TachoInput) input = tacho_input_new (globals, context);
  g_autoptr (GError) error = NULL;
  gboolean done;

  tacho_input_add_redaction (input, context);
  done = tacho_cli_parse (context, &argc, &argv, &error) && run (input, argv + 1, &options, &error);
  g_free (options.baseline_since);
  g_free (options.baseline_until);
  g_free (options.format);
  g_free (options.path);
  g_free (options.limit);
  return done ? 0 : tacho_cli_fail (error);
}
