/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/options.h"

#include "base/error.h"

static gboolean
check_values (const GOptionEntry *entry, GStrv values, GError **error)
{
  if (values == NULL || entry->arg == G_OPTION_ARG_STRING_ARRAY ||
      entry->arg == G_OPTION_ARG_FILENAME_ARRAY)
    return TRUE;
  for (guint i = 1; values[i] != NULL; i++)
    if (!g_str_equal (values[i], values[0]))
      return tacho_fail (error, TACHO_ERROR_USAGE,
                         "--%s takes one value, but was given twice: '%s' and '%s'",
                         entry->long_name, values[0], values[i]);
  return TRUE;
}

/* A trial run of GLib's own parser, in which every option collects all its values. */
gboolean
tacho_options_check_repeats (GOptionContext *context, const GOptionEntry *entries, char **argv,
                             GError **error)
{
  g_autoptr (GOptionContext) trial = g_option_context_new (NULL);
  g_auto (GStrv) words = g_strdupv (argv);
  g_autofree GStrv *values = NULL;
  gboolean flag, is_good = TRUE;
  gsize count = 0;

  while (entries[count].long_name != NULL)
    count++;
  values = g_new0 (GStrv, count);
  for (gsize i = 0; i < count; i++)
    {
      GOptionEntry one[] = { entries[i], G_OPTION_ENTRY_NULL };

      if (one->arg != G_OPTION_ARG_NONE)
        one->arg = G_OPTION_ARG_FILENAME_ARRAY;
      one->arg_data = one->arg != G_OPTION_ARG_NONE ? (gpointer) &values[i] : &flag;
      g_option_context_add_main_entries (trial, one, NULL);
    }
  g_option_context_set_help_enabled (trial, FALSE);
  g_option_context_set_strict_posix (trial, g_option_context_get_strict_posix (context));
  if (!g_option_context_parse_strv (trial, &words, NULL))
    return TRUE;
  for (gsize i = 0; i < count; i++)
    {
      is_good = is_good && check_values (&entries[i], values[i], error);
      g_strfreev (values[i]);
    }
  return is_good;
}
