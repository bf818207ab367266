/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `tacho import`: saves another tool's profile as a capture. */
#include "import/import.h"
#include "base/error.h"
#include "cli/input/import-progress.h"
#include "cli/input/input.h"
#include "cli/verbs.h"
#include "report/output/file-kinds.h"

#include <unistd.h>

static gboolean
check_output (const char *output, char **inputs, GError **error)
{
  if (output == NULL || inputs == NULL)
    return tacho_fail (error, TACHO_ERROR_USAGE,
                       "name the file and the capture, as in 'tacho import perf.data -o "
                       "profile.tacho'");
  if (g_str_equal (output, "-"))
    return !isatty (STDOUT_FILENO) ||
           tacho_fail (error, TACHO_ERROR_USAGE, "a capture is binary; redirect it or name a file");
  for (; *inputs != NULL; inputs++)
    if (!tacho_new_file_check_input (output, *inputs, error))
      return FALSE;
  return TRUE;
}

static void
say_result (TachoMerge *merge, const char *output)
{
  TachoFilterSpec all = TACHO_FILTER_SPEC_INIT;
  g_autoptr (TachoFilter) filter = tacho_filter_new (&all, tacho_merge_get_dict (merge), NULL);
  g_autoptr (TachoProfile) profile =
      tacho_profile_new (merge, filter, 0, TACHO_PROFILE_ALL_KINDS | TACHO_PROFILE_NO_TASKS, NULL);

  if (profile == NULL)
    {
      tacho_cli_say ("wrote %s, which is too large to be read here in one piece", output);
      return;
    }
  tacho_input_warn (profile);
  tacho_cli_say ("wrote %" G_GUINT64_FORMAT " sample%s to %s", profile->total.count,
                 profile->total.count == 1 ? "" : "s", output);
}

static gboolean
import (char **inputs, const TachoImportOptions *options, const char *output, GError **error)
{
  g_autoptr (TachoDict) dict = tacho_dict_new ();
  g_autoptr (TachoMerge) merge = tacho_merge_new (dict);
  g_autoptr (TachoNewFile) file = NULL;

  if (!g_str_equal (output, "-") &&
      (file = tacho_new_file_open (output, tacho_file_kind ("capture"), error)) == NULL)
    return FALSE;
  for (; *inputs != NULL; inputs++)
    {
      TachoReader *reader = tacho_import_open (*inputs, options, dict, error);

      if (reader == NULL)
        return FALSE;
      tacho_merge_add (merge, reader);
    }
  if (!tacho_merge_save (merge, file != NULL ? tacho_new_file_get_fd (file) : STDOUT_FILENO, NULL,
                         NULL, error) ||
      (file != NULL && !tacho_new_file_commit (file, error)))
    return FALSE;
  say_result (merge, file != NULL ? output : "standard output");
  return TRUE;
}

int
tacho_verb_import (const TachoGlobals *globals, int argc, char **argv)
{
  TachoImportOptions options = { .progress = tacho_cli_import_progress };
  g_autofree char *output = NULL;
  g_autofree char *symfs = NULL;
  g_auto (GStrv) debug_dirs = NULL;
  g_auto (GStrv) inputs = NULL;
  const GOptionEntry entries[] = {
    { "output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "Write the capture here; - is stdout",
      "CAPTURE" },
    { "symfs", 0, 0, G_OPTION_ARG_FILENAME, &symfs, "Find the recorded machine's files below DIR",
      "DIR" },
    { "debug-dir", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &debug_dirs,
      "Also look for debug files here; may be repeated", "DIR" },
    { "no-inline", 0, 0, G_OPTION_ARG_NONE, &options.no_inline,
      "Skip inlined frames and source lines", NULL },
    { G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &inputs, NULL, NULL },
    G_OPTION_ENTRY_NULL,
  };
  g_autoptr (GOptionContext) context = tacho_cli_context_new (
      "FILE... -o CAPTURE",
      "Saves perf.data, pprof, the text of 'perf script' or folded stacks as one small capture\n"
      "that holds its own names. The other verbs read these files directly too.\n"
      "FILE - is stdin.",
      "  tacho import perf.data -o build.tacho\n"
      "  tacho import server.data --symfs /mnt/server -o server.tacho\n"
      "  perf record --call-graph dwarf -o - ./test | tacho import - -o test.tacho\n",
      entries);
  g_autoptr (GError) error = NULL;

  if (!tacho_cli_parse (context, &argc, &argv, &error) || !check_output (output, inputs, &error))
    return tacho_cli_fail (error);
  options.symfs = symfs;
  options.debug_dirs = (const char *const *) debug_dirs;
  return import (inputs, &options, output, &error) ? 0 : tacho_cli_fail (error);
}
