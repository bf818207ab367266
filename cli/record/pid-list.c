/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/record/pid-list.h"

#include "base/error.h"
#include "cli/cli.h"
#include "cli/record/own-processes.h"
#include "collector/system/relatives.h"
#include "collector/tracker/whole-names.h"

#include <string.h>
#include <unistd.h>

#define MAX_PIDS 4096
#define BLANKS " \t\r\n"

static void
add_once (GArray *pids, gint32 pid)
{
  for (guint i = 0; i < pids->len; i++)
    if (g_array_index (pids, gint32, i) == pid)
      return;
  g_array_append_val (pids, pid);
}

static gboolean
add_numbers (GArray *pids, const char *text, GError **error)
{
  g_auto (GStrv) words = g_strsplit_set (text, BLANKS, -1);

  for (GStrv word = words; *word != NULL; word++)
    {
      guint64 pid;

      if (**word == '\0')
        continue;
      if (!g_ascii_string_to_unsigned (*word, 10, 1, G_MAXINT32, &pid, NULL))
        return tacho_fail (error, TACHO_ERROR_USAGE, "'%s' is not a pid", *word);
      add_once (pids, (gint32) pid);
    }
  return TRUE;
}

/* As for --comm, a process of whose name only the kernel's part is known may have any longer one.
 */
static GArray *
find_named (const char *name)
{
  g_autofree char *cut = g_strndup (name, TACHO_KERNEL_NAME_LENGTH);
  GArray *pids = tacho_relatives_find_named (cut);

  for (guint i = pids->len; !g_str_equal (cut, name) && i-- > 0;)
    {
      g_autofree char *whole = tacho_whole_name_read (cut, g_array_index (pids, gint32, i));

      if (whole != NULL && !g_str_equal (whole, name))
        g_array_remove_index (pids, i);
    }
  return pids;
}

/* On a shared machine, an ordinary user means her own python3. */
static gboolean
add_named (GArray *pids, const char *name, GError **error)
{
  g_autoptr (GArray) all = find_named (name);
  g_autoptr (GArray) own = geteuid () != 0 ? tacho_own_processes_choose (all) : NULL;
  const GArray *chosen = own != NULL && own->len > 0 ? own : all;

  if (all->len == 0 && (g_ascii_isdigit (*name) || *name == '-'))
    return tacho_fail (error, TACHO_ERROR_USAGE, "'%s' is not a pid, nor a process's name", name);
  if (all->len == 0)
    return tacho_fail (
        error, TACHO_ERROR_NOT_FOUND,
        "no process is called '%s'; -p takes a pid, or a whole name as 'ps -e' shows it", name);
  if (chosen->len < all->len)
    tacho_cli_say ("%u of the %u processes called %s are yours; run with sudo for all", chosen->len,
                   all->len, name);
  for (guint i = 0; i < chosen->len; i++)
    add_once (pids, g_array_index (chosen, gint32, i));
  return TRUE;
}

static gboolean
is_numbers (const char *text)
{
  return text[strspn (text, G_CSET_DIGITS BLANKS)] == '\0';
}

gboolean
tacho_pid_list_read (char *const *values, GArray *pids, guint *n_named, GError **error)
{
  g_autofree char *joined = g_strjoinv (",", (char **) values);
  g_auto (GStrv) items = g_strsplit_set (joined, ",\n", -1);
  guint n_given;

  for (GStrv item = items; *item != NULL; item++)
    if (is_numbers (*item) && !add_numbers (pids, *item, error))
      return FALSE;
  n_given = pids->len;
  for (GStrv item = items; *item != NULL; item++)
    if (!is_numbers (*item) && !add_named (pids, g_strstrip (*item), error))
      return FALSE;
  *n_named = pids->len - n_given;
  if (pids->len == 0 || pids->len > MAX_PIDS)
    return tacho_fail (error, TACHO_ERROR_USAGE, "-p takes 1 to %d pids, and was given %u",
                       MAX_PIDS, pids->len);
  return TRUE;
}
