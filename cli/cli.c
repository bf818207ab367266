/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/cli.h"

#include "base/error.h"
#include "base/options.h"
#include "base/text.h"

#include <stdio.h>

/* GLib does not tell which options a context has. A process runs one verb, so one list will do. */
static GArray *all_entries;

void
tacho_cli_add_options (GOptionContext *context, const GOptionEntry *entries)
{
  g_option_context_add_main_entries (context, entries, NULL);
  for (; entries->long_name != NULL; entries++)
    g_array_append_vals (all_entries, entries, 1);
}

GOptionContext *
tacho_cli_context_new (const char *operands, const char *summary, const char *examples,
                       const GOptionEntry *entries)
{
  GOptionContext *context = g_option_context_new (operands);
  g_autofree char *description = g_strconcat ("Examples:\n", examples, NULL);

  g_option_context_set_summary (context, summary);
  g_option_context_set_description (context, description);
  all_entries = g_array_sized_new (TRUE, TRUE, sizeof (GOptionEntry), 1);
  if (entries != NULL)
    tacho_cli_add_options (context, entries);
  return context;
}

gboolean
tacho_cli_parse (GOptionContext *context, int *argc, char ***argv, GError **error)
{
  g_autoptr (GError) cause = NULL;

  if (!tacho_options_check_repeats (context, &g_array_index (all_entries, GOptionEntry, 0), *argv,
                                    &cause) ||
      !g_option_context_parse (context, argc, argv, &cause))
    return tacho_fail (error, TACHO_ERROR_USAGE, "%s; see '%s --help'", cause->message,
                       g_get_prgname ());
  return TRUE;
}

int
tacho_cli_fail (const GError *error)
{
  if (g_error_matches (error, TACHO_ERROR, TACHO_ERROR_CLOSED))
    return 0;
  tacho_cli_say ("%s", error->message);
  if (g_error_matches (error, TACHO_ERROR, TACHO_ERROR_USAGE))
    return TACHO_EXIT_USAGE;
  return TACHO_EXIT_FAILURE;
}

void
tacho_cli_say (const char *format, ...)
{
  g_autofree char *message = NULL;
  g_autofree char *text = NULL;
  va_list args;

  va_start (args, format);
  message = g_strdup_vprintf (format, args);
  va_end (args);
  text = tacho_text (message);
  fprintf (stderr, "tacho: %s\n", text);
}
