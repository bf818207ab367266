/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `tacho annotate`: a function's source with each line's share. */
#include "report/views/annotate.h"
#include "base/error.h"
#include "cli/input/disassemble.h"
#include "cli/input/input.h"
#include "cli/verbs.h"
#include "report/find-function.h"

#include <unistd.h>

static gboolean
run (TachoInput *input, char **operands, GStrv source_dirs, gboolean shows_code, gboolean json,
     GError **error)
{
  g_autoptr (TachoOutput) out = tacho_output_new (STDOUT_FILENO);
  g_autoptr (TachoProfile) profile = NULL;
  g_autoptr (TachoTree) tree = NULL;
  g_autoptr (GPtrArray) listings = NULL;
  g_autofree gboolean *chosen = NULL;
  TachoLayout layout = tacho_layout_for_fd (STDOUT_FILENO);
  TachoAnnotation annotation = { .source_dirs = (const char *const *) source_dirs };

  operands += g_strcmp0 (operands[0], "--") == 0;
  if (operands[0] == NULL || operands[0][0] == '\0')
    return tacho_fail (error, TACHO_ERROR_USAGE,
                       "name a function; 'tacho report' lists the hottest");
  if (g_file_test (operands[0], G_FILE_TEST_EXISTS) &&
      (g_str_has_suffix (operands[0], ".tacho") || g_str_has_suffix (operands[0], ".data")))
    return tacho_fail (error, TACHO_ERROR_USAGE,
                       "name the function first, as in 'tacho annotate %s %s'",
                       operands[1] != NULL ? operands[1] : "main", operands[0]);
  tacho_input_keep_addresses (input);
  if (!tacho_input_open (input, operands + 1, error) ||
      (profile = tacho_input_aggregate_full (input, 0, TACHO_PROFILE_NO_TASKS, error)) == NULL)
    return FALSE;
  annotation.tree = tree = tacho_tree_new_full (profile, FALSE, 1);
  annotation.chosen = chosen = tacho_lookup_function (tree, operands[0], error);
  if (chosen == NULL)
    return FALSE;
  if (shows_code)
    {
      TachoImportOptions places = tacho_input_get_import_options (input);

      annotation.listings = listings = tacho_code_listings_new (profile, chosen);
      if (!tacho_disassemble (listings, profile, &places, error))
        return FALSE;
    }
  if (!layout.has_width)
    layout.width = TACHO_UNLIMITED;
  if (json)
    tacho_write_annotation_json (&annotation, out);
  else
    tacho_write_annotation_text (&annotation, &layout, out);
  return tacho_output_finish (out, error);
}

int
tacho_verb_annotate (const TachoGlobals *globals, int argc, char **argv)
{
  g_auto (GStrv) source_dirs = NULL;
  gboolean shows_code = FALSE, json = FALSE;
  const GOptionEntry entries[] = {
    { "asm", 0, 0, G_OPTION_ARG_NONE, &shows_code, "Show the instructions among the lines", NULL },
    { "source-dir", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &source_dirs,
      "Look for source files below DIR first", "DIR" },
    { "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON", NULL },
    G_OPTION_ENTRY_NULL,
  };
  g_autoptr (GOptionContext) context = tacho_cli_context_new (
      "FUNCTION [CAPTURE...]",
      "Prints a function's source with each line's share of all samples, or file:line rows where\n"
      "the source is absent. The name needs no namespace, template arguments or parameters.",
      "  tacho annotate parse_line\n"
      "  tacho annotate --asm multiply\n"
      "  tacho annotate Parser::next old.tacho --source-dir ~/src/parser\n",
      entries);
  g_autoptr (TachoInput) input = tacho_input_new (globals, context);
  g_autoptr (GError) error = NULL;

  if (!tacho_cli_parse (context, &argc, &argv, &error) ||
      !run (input, argv + 1, source_dirs, shows_code, json, &error))
    return tacho_cli_fail (error);
  return 0;
}
