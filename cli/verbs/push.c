/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `tacho push` becomes the program in push/. */
#include "base/error.h"
#include "base/io.h"
#include "cli/verbs.h"
#include "config.h"

#include <errno.h>
#include <unistd.h>

int
tacho_verb_push (const TachoGlobals *globals, int argc, char **argv)
{
  g_autofree char *program = tacho_find_own_program ("tacho-push", TACHO_LIBEXECDIR);
  g_autofree char **words = g_new0 (char *, argc + 3);
  g_autoptr (GError) error = NULL;

  words[0] = program;
  words[1] = (char *) "--session";
  memcpy (words + 1 + globals->session_bus, argv, (gsize) argc * sizeof *argv);
  execv (program, words);
  tacho_fail_errno (&error, errno, "cannot run %s", program);
  return tacho_cli_fail (error);
}
