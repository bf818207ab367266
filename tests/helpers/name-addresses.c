/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Names the ELF addresses on stdin as the worker would, for comparison with other tools.
 * Prints a JSON object a line. */
#include "base/text.h"
#include "symbolizer/runtimes/runtimes.h"

#include <fcntl.h>
#include <stdio.h>

static void
print_name (const TachoName *name)
{
  g_autoptr (GString) out = g_string_new ("{\"levels\":[");

  for (guint i = 0; i < name->n_levels; i++)
    {
      g_string_append (out, i > 0 ? ",[" : "[");
      tacho_append_json_string (out, name->levels[i].function);
      g_string_append_c (out, ',');
      tacho_append_json_string (out, name->levels[i].source != NULL ? name->levels[i].source : "");
      g_string_append_printf (out, ",%u]", name->levels[i].line);
    }
  printf ("%s],\"start\":%" G_GUINT64_FORMAT "}\n", out->str, name->start_elf_addr);
}

static void
ignore_use (TachoModule *module, gpointer data)
{
}

int
main (int argc, char **argv)
{
  gboolean no_inline = FALSE, signatures = FALSE;
  g_auto (GStrv) debug_dirs = NULL;
  g_autofree char *root = NULL;
  const GOptionEntry entries[] = {
    { "no-inline", 0, 0, G_OPTION_ARG_NONE, &no_inline, "Function names only", NULL },
    { "signatures", 0, 0, G_OPTION_ARG_NONE, &signatures, "Keep parameter lists", NULL },
    { "debug-dir", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &debug_dirs, "Look here too", "DIR" },
    { "root", 0, 0, G_OPTION_ARG_FILENAME, &root, "FILE is below this root", "DIR" },
    G_OPTION_ENTRY_NULL,
  };
  g_autoptr (GOptionContext) context = g_option_context_new ("FILE");
  guint32 reading;
  g_autoptr (TachoModules) modules = NULL;
  g_autofree char *path = NULL;
  TachoModule *module;
  char line[64];

  g_option_context_add_main_entries (context, entries, NULL);
  if (!g_option_context_parse (context, &argc, &argv, NULL) || argc != 2)
    return 2;
  path = g_strconcat (root != NULL ? root : "", argv[1], NULL);
  modules = tacho_modules_new (&(TachoModulesOptions){
      (const char *const *) debug_dirs,
      (no_inline ? 0 : TACHO_NAME_INLINES) | (signatures ? TACHO_NAME_SIGNATURES : 0), &reading,
      ignore_use, NULL, TACHO_ALL_RUNTIMES });
  tacho_modules_add (modules, 1, open (path, O_RDONLY | O_CLOEXEC),
                     root != NULL ? open (root, O_PATH | O_CLOEXEC) : -1, argv[1]);
  if ((module = tacho_modules_use (modules, 1)) == NULL)
    return 1;
  while (fgets (line, sizeof line, stdin) != NULL)
    print_name (tacho_module_name (module, g_ascii_strtoull (line, NULL, 16)));
  return 0;
}
