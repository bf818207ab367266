/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `tacho dump`: every event in time order. */
#include "report/views/dump.h"
#include "cli/input/input.h"
#include "cli/verbs.h"

#include <unistd.h>

static void
say_notes (const TachoReader *reader)
{
  const GPtrArray *notes = tacho_reader_get_notes (reader);

  for (guint i = 0; i < notes->len; i++)
    tacho_cli_say ("warning: %s", ((const TachoNote *) notes->pdata[i])->text);
}

int
tacho_verb_dump (const TachoGlobals *globals, int argc, char **argv)
{
  gboolean json = FALSE;
  const GOptionEntry entries[] = {
    { "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print one JSON object a line", NULL },
    G_OPTION_ENTRY_NULL,
  };
  g_autoptr (GOptionContext) context = tacho_cli_context_new (
      "[CAPTURE...]",
      "Prints every event in time order: sample, wait, wake, mmap, comm, fork, exit and lost.",
      "  tacho dump | less\n"
      "  tacho dump --json --tid 812 | jq -r 'select(.type == \"sample\").stack[0].function'\n",
      entries);
  g_autoptr (TachoInput) input = tacho_input_new (globals, context);
  g_autoptr (TachoOutput) out = tacho_output_new (STDOUT_FILENO);
  g_autoptr (GError) error = NULL;
  const GPtrArray *readers;

  tacho_input_keep_addresses (input);
  if (!tacho_cli_parse (context, &argc, &argv, &error) ||
      !tacho_input_open (input, argv + 1, &error))
    return tacho_cli_fail (error);
  tacho_write_dump (tacho_input_get_merge (input), tacho_input_get_filter (input), json, out);
  if (!tacho_output_finish (out, &error))
    return tacho_cli_fail (error);
  readers = tacho_merge_get_readers (tacho_input_get_merge (input));
  for (guint i = 0; i < readers->len; i++)
    say_notes (readers->pdata[i]);
  return 0;
}
