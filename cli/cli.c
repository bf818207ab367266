/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/cli.h"

#include "base/error.h"
#include "base/text.h"

#include <stdio.h>

GOptionContext *
tacho_cli_context_new (const char *operands, const char *summary, const char *examples,
                       const GOptionEntry *entries)
{
  GOptionContext *context = g_option_context_new (operands);
  g_autofree char *description = g_strconcat ("Examples:\n", examples, NULL);

  g_option_context_set_summary (context, summary);
  g_option_context_set_description (context, description);
  if (entries != NULL)
    g_option_context_add_main_entries (context, entries, NULL);
  return context;
}

gboolean
tacho_cli_parse (GOptionContext *context, int *argc, char ***argv, GError **error)
{
  g_autoptr (GError) cause = NULL;

  if (!g_option_context_parse (context, argc, argv, &cause))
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
