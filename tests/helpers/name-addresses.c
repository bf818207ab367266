/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Names the ELF addresses on stdin as the worker would, for comparison with other tools.
 * Prints a JSON object a line. */
#include "base/io.h"
#include "base/text.h"
#include "symbolizer/names/namer.h"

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
  g_autoptr (TachoElfFile) file = NULL;
  g_autoptr (TachoNamer) namer = NULL;
  g_autofree char *path = NULL;
  tacho_autofd int root_fd = -1;
  tacho_autofd int fd = -1;
  char line[64];

  g_option_context_add_main_entries (context, entries, NULL);
  if (!g_option_context_parse (context, &argc, &argv, NULL) || argc != 2)
    return 2;
  path = g_strconcat (root != NULL ? root : "", argv[1], NULL);
  fd = open (path, O_RDONLY | O_CLOEXEC);
  if (root != NULL)
    root_fd = open (root, O_PATH | O_CLOEXEC);
  if ((file = tacho_elf_file_new (fd)) == NULL)
    return 1;

  namer = tacho_namer_new (file, argv[1], root_fd, (const char *const *) debug_dirs,
                           (no_inline ? 0 : TACHO_NAME_INLINES) |
                               (signatures ? TACHO_NAME_SIGNATURES : 0));
  while (fgets (line, sizeof line, stdin) != NULL)
    print_name (tacho_namer_lookup (namer, g_ascii_strtoull (line, NULL, 16)));
  return 0;
}
