/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `tacho info`: what was recorded, and how well. */
#include "report/views/info.h"
#include "cli/input/input.h"
#include "cli/verbs.h"

#include <unistd.h>

int
tacho_verb_info (const TachoGlobals *globals, int argc, char **argv)
{
  gboolean json = FALSE;
  const GOptionEntry entries[] = {
    { "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON", NULL },
    G_OPTION_ENTRY_NULL,
  };
  g_autoptr (GOptionContext) context = tacho_cli_context_new (
      "[CAPTURE...]",
      "Says what was recorded and how well: lost samples, where stacks end, and which\n"
      "frames have no name.",
      "  tacho info\n"
      "  tacho info perf.data --json | jq .events\n",
      entries);
  g_autoptr (TachoInput) input = tacho_input_new (globals, context);
  g_autoptr (TachoOutput) out = tacho_output_new (STDOUT_FILENO);
  g_autoptr (TachoProfile) profile = NULL;
  g_autoptr (GError) error = NULL;
  TachoLayout layout = tacho_layout_for_fd (STDOUT_FILENO);

  if (!tacho_cli_parse (context, &argc, &argv, &error) ||
      !tacho_input_open (input, argv + 1, &error))
    return tacho_cli_fail (error);
  profile = tacho_profile_new (tacho_input_get_merge (input), tacho_input_get_filter (input), 0,
                               TACHO_PROFILE_ALL_KINDS | TACHO_PROFILE_NO_TASKS, &error);
  if (profile == NULL)
    return tacho_cli_fail (error);
  if (!layout.has_width)
    layout.width = TACHO_UNLIMITED;
  if (json)
    tacho_append_info_json (tacho_output_get_buffer (out), profile);
  else
    tacho_append_info_text (tacho_output_get_buffer (out), &layout, profile);
  return tacho_output_finish (out, &error) ? 0 : tacho_cli_fail (error);
}
