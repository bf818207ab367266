/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `tacho view`: writes the HTML page, and opens it if there is a browser. */
#include "base/text.h"
#include "cli/input/input.h"
#include "cli/verbs.h"
#include "cli/verbs/page.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

static gboolean
is_set (const char *variable)
{
  const char *value = g_getenv (variable);

  return value != NULL && *value != '\0';
}

/* The input's name with ".html" added, here or else in the cache. Browsers that are confined, as
 * in a snap, cannot read /tmp. */
static char *
default_path (const TachoInput *input, char **operands)
{
  const TachoReader *reader = tacho_merge_get_readers (tacho_input_get_merge (input))->pdata[0];
  g_autofree char *base = g_path_get_basename (operands[0] != NULL && g_str_equal (operands[0], "-")
                                                   ? "stdin"
                                                   : tacho_reader_get_name (reader));
  g_autofree char *name = g_strconcat (g_strdelimit (base, " ", '-'), ".html", NULL);
  g_autofree char *cache = g_build_filename (g_get_user_cache_dir (), "tacho", NULL);

  if (access (".", W_OK) != 0 && g_mkdir_with_parents (cache, 0700) == 0)
    return g_build_filename (cache, name, NULL);
  return g_steal_pointer (&name);
}

/* The user who ran sudo, or 0. */
static uid_t
sudo_user (void)
{
  guint64 uid = 0;

  if (geteuid () == 0 && is_set ("SUDO_UID"))
    g_ascii_string_to_unsigned (g_getenv ("SUDO_UID"), 10, 0, G_MAXUINT32 - 1, &uid, NULL);
  return (uid_t) uid;
}

/* Runs a command of $BROWSER, in which %s may stand for the address. */
static gboolean
start_browser (const char *command, const char *uri)
{
  g_autoptr (GPtrArray) argv = g_ptr_array_new_with_free_func (g_free);
  g_auto (GStrv) words = NULL;

  if (!g_shell_parse_argv (command, NULL, &words, NULL))
    return FALSE;
  for (char **word = words; *word != NULL; word++)
    {
      GString *argument = g_string_new (*word);

      g_string_replace (argument, "%s", uri, 0);
      g_ptr_array_add (argv, g_string_free (argument, FALSE));
    }
  if (strstr (command, "%s") == NULL)
    g_ptr_array_add (argv, g_strdup (uri));
  g_ptr_array_add (argv, NULL);
  return g_spawn_async (NULL, (char **) argv->pdata, NULL,
                        G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL |
                            G_SPAWN_STDERR_TO_DEV_NULL,
                        NULL, NULL, NULL, NULL);
}

/* Without a display xdg-open picks a text browser, which cannot draw the page. */
static void
open_page (const char *path)
{
  g_autofree char *absolute = g_canonicalize_filename (path, NULL);
  g_autofree char *uri = g_filename_to_uri (absolute, NULL, NULL);
  g_auto (GStrv) commands = g_strsplit (is_set ("BROWSER") ? g_getenv ("BROWSER") : "", ":", -1);

  if (sudo_user () != 0)
    {
      tacho_cli_say ("a browser should not run as root; open %s yourself", uri);
      return;
    }
  for (char **command = commands; *command != NULL; command++)
    if (start_browser (*command, uri))
      return;
  if (!(is_set ("DISPLAY") || is_set ("WAYLAND_DISPLAY")) || !start_browser ("xdg-open", uri))
    tacho_cli_say ("found no browser to start; the page needs no other file, so copy it to a "
                   "machine that has one, or set BROWSER");
}

static gboolean
run (TachoInput *input, char **operands, const char *chosen_path, gboolean no_open,
     const TachoPageOptions *options, GError **error)
{
  g_autoptr (TachoOutput) out = NULL;
  g_autofree char *path = NULL;
  g_autofree char *shown = NULL;
  gboolean is_file;

  tacho_input_prepare_changes (input);
  if (!tacho_input_open (input, operands, error))
    return FALSE;
  path = chosen_path != NULL ? g_strdup (chosen_path) : default_path (input, operands);
  if (!tacho_input_check_output (input, path, error) ||
      (out = tacho_output_create (path, "html", error)) == NULL)
    return FALSE;
  is_file = tacho_output_is_file (out);
  /* The file is private, so its reader must own it. */
  if (is_file && sudo_user () != 0 && fchown (tacho_output_get_fd (out), sudo_user (), -1) != 0)
    tacho_cli_say ("warning: %s will belong to root: %s", path, g_strerror (errno));
  if (!tacho_cli_write_page (input, *options, out, error))
    return FALSE;
  if (!is_file)
    return TRUE;

  shown = tacho_text (path);
  puts (shown);
  fflush (stdout);
  if (!no_open)
    open_page (path);
  return TRUE;
}

int
tacho_verb_view (const TachoGlobals *globals, int argc, char **argv)
{
  g_autofree char *path = NULL;
  g_auto (GStrv) source_dirs = NULL;
  gboolean no_open = FALSE, has_source = FALSE;
  const GOptionEntry entries[] = {
    { "output", 'o', 0, G_OPTION_ARG_FILENAME, &path, "Write FILE, not CAPTURE.html", "FILE" },
    { "no-open", 0, 0, G_OPTION_ARG_NONE, &no_open, "Do not start a browser", NULL },
    { "source", 0, 0, G_OPTION_ARG_NONE, &has_source,
      "Put the functions' source lines into the page", NULL },
    { "source-dir", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &source_dirs,
      "The same, and look for source files below DIR first", "DIR" },
    G_OPTION_ENTRY_NULL,
  };
  g_autoptr (GOptionContext) context = tacho_cli_context_new (
      "[CAPTURE...]",
      "Writes a flame graph with a timeline as one HTML file, and opens it in the browser.",
      "  tacho view\n"
      "  tacho view --since yesterday --unit postgresql -o night.html\n",
      entries);
  g_autoptr (TachoInput) input = tacho_input_new (globals, context);
  g_autoptr (GError) error = NULL;

  tacho_input_add_redaction (input, context);
  if (!tacho_cli_parse (context, &argc, &argv, &error) ||
      !run (input, argv + 1, path, no_open,
            &(TachoPageOptions){ has_source || source_dirs != NULL,
                                 .source_dirs = (const char *const *) source_dirs },
            &error))
    return tacho_cli_fail (error);
  return 0;
}
