/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `tacho record`: samples a target into a capture. */
#include "base/error.h"
#include "base/secrets.h"
#include "base/units.h"
#include "cli/record/run.h"
#include "cli/record/sampling-options.h"
#include "cli/verbs.h"

#define MAX_DESCRIPTION_LENGTH 500

static const char summary[] =
    "Samples a command and its descendants, running processes, a unit, a cgroup or the whole\n"
    "machine, and saves whole, named stacks. Beside another target, a command only sets the time.";

static const char examples[] =
    "  tacho record -- make -j8\n"
    "  tacho record -p 812 -d 30s -o server.tacho\n"
    "  tacho record -p nginx --children -d 10s\n"
    "  tacho record --unit postgresql -F 99\n"
    "  tacho record -a --last 30s     # saves on SIGUSR2 and at the end\n";

static gboolean
parse_time (const char *option, const char *text, gint64 *ns, GError **error)
{
  if (text == NULL)
    return TRUE;
  if (!tacho_parse_duration (text, ns, error))
    {
      g_prefix_error (error, "%s: ", option);
      return FALSE;
    }
  return *ns > 0 || tacho_fail (error, TACHO_ERROR_USAGE, "%s must be more than zero", option);
}

static gboolean
check_plan (const TachoRecordPlan *plan, gboolean has_target, GError **error)
{
  if (plan->command == NULL && !has_target)
    return tacho_fail (error, TACHO_ERROR_USAGE,
                       "nothing to record: give a command after --, or -p, --unit, --cgroup or -a");
  if (g_str_equal (plan->output_path, "-"))
    return tacho_fail (error, TACHO_ERROR_USAGE,
                       "-o takes a file; to write to a pipe, give /dev/stdout");
  return TRUE;
}

static char *
describe_command (char **command)
{
  g_autofree char *masked = tacho_mask_command ((const char *const *) command);
  GString *line = g_string_new (masked);

  if (line->len > MAX_DESCRIPTION_LENGTH)
    {
      g_string_truncate (line, MAX_DESCRIPTION_LENGTH);
      g_string_append (line, "...");
    }
  return g_string_free (line, FALSE);
}

int
tacho_verb_record (const TachoGlobals *globals, int argc, char **argv)
{
  TachoRecordPlan plan = { 0 };
  g_autofree char *output = NULL;
  g_autofree char *duration = NULL;
  g_autofree char *last = NULL;
  g_autofree char *command_line = NULL;
  const GOptionEntry entries[] = {
    { "output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
      "Where to save it (default " TACHO_DEFAULT_CAPTURE ")", "FILE" },
    { "duration", 'd', 0, G_OPTION_ARG_STRING, &duration,
      "Stop after this long, and end the command", "DURATION" },
    { "last", 0, 0, G_OPTION_ARG_STRING, &last,
      "Keep only this much of the newest time; save it on SIGUSR2 and at the end", "DURATION" },
    { "quiet", 'q', 0, G_OPTION_ARG_NONE, &plan.quiet, "No progress and no summary", NULL },
    G_OPTION_ENTRY_NULL,
  };
  g_autoptr (GOptionContext) context =
      tacho_cli_context_new ("[-- COMMAND...]", summary, examples, entries);
  g_autoptr (TachoSamplingOptions) target = tacho_sampling_options_new (context);
  g_autoptr (GError) error = NULL;
  int status = 0;

  /* What follows the command's name is the command's, with or without "--". */
  g_option_context_set_strict_posix (context, TRUE);
  if (!tacho_cli_parse (context, &argc, &argv, &error))
    return tacho_cli_fail (error);
  argv += argc > 1 && g_str_equal (argv[1], "--") ? 2 : 1;
  plan.command = argv[0] != NULL ? argv : NULL;
  plan.output_path = output != NULL ? output : TACHO_DEFAULT_CAPTURE;
  plan.use_daemon = tacho_sampling_options_wants_daemon (target);
  if (!check_plan (&plan, tacho_sampling_options_has_target (target), &error) ||
      !parse_time ("--duration", duration, &plan.recording.duration_ns, &error) ||
      !parse_time ("--last", last, &plan.window_ns, &error) ||
      !tacho_sampling_options_resolve (target, &plan.recording, &error))
    return tacho_cli_fail (error);
  if (!tacho_sampling_options_has_target (target))
    {
      plan.recording.sampler.target.kind = TACHO_TARGET_COMMAND;
      plan.recording.description = command_line = describe_command (argv);
    }
  return tacho_record_run (globals, &plan, &status, &error) ? status : tacho_cli_fail (error);
}
