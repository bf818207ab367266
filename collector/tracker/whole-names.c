/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/tracker/whole-names.h"

#include "collector/system/proc.h"

#include <limits.h>

#define DELETED " (deleted)"

gboolean
tacho_name_may_be_cut (const char *name)
{
  return strlen (name) == TACHO_KERNEL_NAME_LENGTH;
}

static char *
dup_last_part (const char *cut, const char *path)
{
  const char *slash = strrchr (path, '/');
  const char *name = slash != NULL ? slash + 1 : path;

  return g_str_has_prefix (name, cut) && strlen (name) <= NAME_MAX ? g_strdup (name) : NULL;
}

char *
tacho_whole_name_from_file (const char *cut, const char *path)
{
  g_autofree char *plain =
      g_strndup (path, strlen (path) - (g_str_has_suffix (path, DELETED) ? strlen (DELETED) : 0));

  return dup_last_part (cut, plain);
}

/* For a script, the kernel passes the interpreter's path, at most one option, and the script's
 * path. Any other program has its name first, unless it has written a status line there, as nginx
 * and PostgreSQL do. Such a line has spaces. */
char *
tacho_whole_name_from_arguments (const char *cut, const GString *arguments)
{
  const char *end = arguments->str + arguments->len;
  const char *word = arguments->str;
  char *name = NULL;

  for (guint i = 0; i < 3 && name == NULL && word + strlen (word) < end; i++)
    {
      if (i == 0 ? strchr (word, ' ') == NULL
                 : arguments->str[0] == '/' && strchr (word, '/') != NULL)
        name = dup_last_part (cut, word);
      word += strlen (word) + 1;
    }
  return name;
}

char *
tacho_whole_name_read (const char *cut, gint32 pid)
{
  g_autoptr (GString) arguments = tacho_proc_read_arguments (pid);
  g_autofree char *path = NULL;
  char *name;

  /* They are empty until the exec is complete, and the file must not speak before them. */
  if (arguments == NULL)
    return NULL;
  if ((name = tacho_whole_name_from_arguments (cut, arguments)) != NULL)
    return name;
  path = tacho_proc_dup_program (pid);
  return path != NULL ? tacho_whole_name_from_file (cut, path) : NULL;
}
