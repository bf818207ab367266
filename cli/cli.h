/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What every verb shares: option parsing, messages and exit statuses. */
#pragma once

#include <glib.h>

#define TACHO_EXIT_FAILURE 1
#define TACHO_EXIT_USAGE 2
#define TACHO_DEFAULT_CAPTURE "capture.tacho"

/* What stands before the verb. */
typedef struct
{
  gboolean session_bus;
} TachoGlobals;

/* A context whose --help shows @operands, @summary, the options and then @examples. */
GOptionContext *tacho_cli_context_new (const char *operands, const char *summary,
                                       const char *examples, const GOptionEntry *entries);

/* The only way to add more options to such a context. */
void tacho_cli_add_options (GOptionContext *context, const GOptionEntry *entries);

/* Leaves the verb and its operands in @argv. Fails with TACHO_ERROR_USAGE, also if an option that
 * takes one value is given two. */
gboolean tacho_cli_parse (GOptionContext *context, int *argc, char ***argv, GError **error);

/* Prints @error and returns the exit status for it. A closed pipe is silent, and gives 0. */
int tacho_cli_fail (const GError *error);

/* Prints a line on stderr after "tacho: ". Names in it stay text. */
void tacho_cli_say (const char *format, ...) G_GNUC_PRINTF (1, 2);
