/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `tacho export`: a profile in the format of another tool. */
#include "base/error.h"
#include "cli/input/input.h"
#include "cli/verbs.h"
#include "cli/verbs/page.h"
#include "report/formats/formats.h"
#include "report/warnings.h"

#include <unistd.h>

static char *
describe_verb (void)
{
  GString *text = g_string_new ("Writes a profile in another format:\n");

  for (const TachoFormat *format = tacho_formats (); format->name != NULL; format++)
    g_string_append_printf (text, "\n  %-12s%s\n  %-12s%s", format->name, format->summary, "",
                            format->endings);
  return g_string_free (text, FALSE);
}

static const TachoFormat *
choose_format (const char *name, const char *path, GError **error)
{
  const TachoFormat *format = name   ? tacho_format_by_name (name)
                              : path ? tacho_format_by_path (path)
                                     : NULL;
  g_autofree char *names = tacho_formats_list (FALSE);

  if (format != NULL)
    return format;
  if (name != NULL)
    tacho_fail (error, TACHO_ERROR_USAGE, "there is no format '%s'; choose one of %s", name, names);
  else if (path != NULL)
    tacho_fail (error, TACHO_ERROR_USAGE,
                "the name '%s' does not tell the format; give --format with one of %s", path,
                names);
  else
    tacho_fail (error, TACHO_ERROR_USAGE, "give --format with one of %s, or -o FILE", names);
  return NULL;
}

static gboolean
run (TachoInput *input, char **operands, const char *name, const char *path, GError **error)
{
  const TachoFormat *format = choose_format (name, path, error);
  g_autoptr (TachoOutput) out = NULL;
  g_autoptr (TachoProfile) profile = NULL;
  g_autoptr (GPtrArray) warnings = NULL;

  if (format != NULL && format->has_addresses)
    tacho_input_keep_addresses (input);
  if (format != NULL && format->write == NULL)
    tacho_input_prepare_changes (input);
  if (format == NULL || !tacho_input_open (input, operands, error) ||
      !tacho_input_check_output (input, path, error) ||
      (out = tacho_output_create (path, format->name, error)) == NULL)
    return FALSE;
  if (format->binary && isatty (tacho_output_get_fd (out)))
    return tacho_fail (error, TACHO_ERROR_USAGE, "the format %s is binary; give -o FILE or a pipe",
                       format->name);
  if (format->write == NULL)
    return tacho_cli_write_page (input, (TachoPageOptions){ 0 }, out, error);
  profile = tacho_input_aggregate_public (input, 0, 0, error);
  if (profile == NULL)
    return FALSE;
  warnings =
      format->is_bare ? tacho_warnings_collect (profile) : tacho_input_redact (input, profile);
  if (!format->write (profile, out, error) || !tacho_output_finish (out, error))
    return FALSE;
  tacho_input_say_warnings (warnings);
  return TRUE;
}

int
tacho_verb_export (const TachoGlobals *globals, int argc, char **argv)
{
  g_autofree char *name = NULL;
  g_autofree char *path = NULL;
  const GOptionEntry entries[] = {
    { "format", 'f', 0, G_OPTION_ARG_FILENAME, &name, "By default the ending of FILE tells",
      "NAME" },
    { "output", 'o', 0, G_OPTION_ARG_FILENAME, &path, "Write FILE, not standard output", "FILE" },
    G_OPTION_ENTRY_NULL,
  };
  g_autofree char *summary = describe_verb ();
  g_autoptr (GOptionContext) context =
      tacho_cli_context_new ("[CAPTURE...]", summary,
                             "  tacho export --format folded | grep malloc\n"
                             "  tacho export -o profile.pb.gz\n"
                             "  tacho export --since 03:10 --until 03:15 -o spike.tacho\n",
                             entries);
  g_autoptr (TachoInput) input = tacho_input_new (globals, context);
  g_autoptr (GError) error = NULL;

  tacho_input_add_redaction (input, context);
  if (!tacho_cli_parse (context, &argc, &argv, &error) ||
      !run (input, argv + 1, name, path, &error))
    return tacho_cli_fail (error);
  return 0;
}
