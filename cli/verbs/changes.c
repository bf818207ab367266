/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `tacho changes`: when the cost of a unit changed and stayed so, and why. */
#include "base/error.h"
#include "base/timestamp.h"
#include "base/units.h"
#include "cli/input/find-changes.h"
#include "cli/verbs.h"
#include "report/quality.h"
#include "report/views/changes-report.h"

#include <unistd.h>

#define DEFAULT_SINCE "-24h"

static void
append_word (GString *command, const char *option, const char *word)
{
  g_autofree char *quoted = g_shell_quote (word);

  g_string_append_printf (command, " %s%s", option, quoted);
}

static void
append_range (GString *command, const char *since, const char *until, TachoSpan range)
{
  g_autofree char *first = tacho_format_timestamp (range.first_ns);
  g_autofree char *last = tacho_format_timestamp (range.last_ns);

  append_word (command, since, first);
  append_word (command, until, last);
}

/* A copy of a history has hundreds of files, and only one or two hold a side. */
static char *
dup_operands (const TachoInput *input, TachoSpan range)
{
  const GPtrArray *readers = tacho_merge_get_readers (tacho_input_get_merge (input));
  GString *words = g_string_new (NULL);

  for (guint i = 0; i < readers->len; i++)
    if (tacho_span_length (tacho_span_cut (tacho_reader_get_extent (readers->pdata[i]), range)) > 0)
      {
        const char *path = tacho_input_get_path (input, i);
        g_autofree char *word =
            g_strconcat (path[0] == '-' && path[1] != '\0' ? "./" : "", path, NULL);

        append_word (words, "", word);
      }
  return g_string_free (words, FALSE);
}

static char *
dup_command (const TachoInput *input, const TachoChanges *changes, const TachoFinding *finding)
{
  const TachoSubject *subject = finding->subject;
  g_autofree char *start =
      tacho_input_dup_command_for (input, "diff", subject->grouping, subject->pattern,
                                   changes->has_several_hosts ? subject->host : NULL);
  GString *command = g_string_new (start);

  if (!tacho_input_is_history (input))
    {
      g_autofree char *before = dup_operands (input, finding->shown[0]);
      g_autofree char *after = dup_operands (input, finding->shown[1]);

      g_string_append (command, before);
      if (!g_str_equal (before, after) || strstr (before, "' '") != NULL)
        g_string_append_printf (command, " --after%s", after);
    }
  append_range (command, "--baseline-since ", "--baseline-until ", finding->shown[0]);
  append_range (command, "--since ", "--until ", finding->shown[1]);
  return g_string_free (command, FALSE);
}

static gboolean
check_input (const TachoChanges *changes, GError **error)
{
  const TachoProfile *profile = changes->profile;
  g_autofree char *least = tacho_format_duration (TACHO_CHANGES_LEAST_NS);
  g_autofree char *recorded = tacho_format_duration (tacho_profile_get_recorded_ns (profile));

  if (!tacho_quality_has_clock (profile->merge) || profile->is_folded)
    return tacho_fail (error, TACHO_ERROR_USAGE,
                       "this input has no times of day; compare two of its kind with 'tacho diff'");
  if (profile->total.count > 0 && !profile->is_time)
    return tacho_fail (error, TACHO_ERROR_USAGE, "these samples count %s, not CPU time",
                       profile->kind);
  if (tacho_profile_get_recorded_ns (profile) == 0)
    return tacho_fail (error, TACHO_ERROR_NOT_FOUND, "nothing was recorded in that time");
  if (changes->lasting_ns == 0)
    return tacho_fail (error, TACHO_ERROR_NOT_FOUND,
                       "only %s was recorded in that time, and telling what lasts takes %s; "
                       "compare short recordings with 'tacho diff'",
                       recorded, least);
  return TRUE;
}

static gboolean
show (TachoInput *input, gboolean json, GError **error)
{
  g_autoptr (TachoChanges) changes = tacho_input_find_changes (input, NULL, error);
  g_autoptr (TachoOutput) out = tacho_output_new (STDOUT_FILENO);
  g_auto (GStrv) commands = NULL;
  TachoLayout layout = tacho_layout_for_fd (STDOUT_FILENO);

  if (changes == NULL)
    return FALSE;
  if (!check_input (changes, error))
    {
      tacho_input_warn (changes->profile);
      return FALSE;
    }
  commands = g_new0 (char *, changes->findings->len + 1);
  for (guint i = 0; i < changes->findings->len; i++)
    commands[i] = dup_command (input, changes, &g_array_index (changes->findings, TachoFinding, i));
  if (!layout.has_width)
    layout.width = TACHO_UNLIMITED;
  if (json)
    tacho_append_changes_json (tacho_output_get_buffer (out), changes, commands);
  else
    tacho_append_changes_text (tacho_output_get_buffer (out), &layout, changes, commands);
  if (!tacho_output_finish (out, error))
    return FALSE;
  if (!json)
    tacho_input_warn (changes->profile);
  return TRUE;
}

int
tacho_verb_changes (const TachoGlobals *globals, int argc, char **argv)
{
  gboolean json = FALSE;
  const GOptionEntry entries[] = {
    { "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON", NULL },
    G_OPTION_ENTRY_NULL,
  };
  g_autoptr (GOptionContext) context = tacho_cli_context_new (
      "[CAPTURE...]",
      "Finds the moments when the cost of a unit changed and stayed so, and says which\n"
      "functions account for it. Bursts, nightly jobs and daily rhythms are left out.\n"
      "It reads the daemon's history, by default that of the last 24 hours.",
      "  tacho changes\n"
      "  tacho changes --since -1w --unit postgresql\n",
      entries);
  g_autoptr (TachoInput) input = tacho_input_new (globals, context);
  g_autoptr (GError) error = NULL;

  if (!tacho_cli_parse (context, &argc, &argv, &error))
    return tacho_cli_fail (error);
  if (argc == 1)
    tacho_input_use_history (input, DEFAULT_SINCE);
  tacho_input_prepare_changes (input);
  if (!tacho_input_open (input, argv + 1, &error) || !show (input, json, &error))
    return tacho_cli_fail (error);
  return 0;
}
