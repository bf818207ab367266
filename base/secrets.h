/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Masks what looks like a secret in a command line. docs/using/exports.md lists the forms. No such
 * list is complete, so the result is for the owner of the command, and not to be handed on. */
#pragma once

#include <glib.h>

/* Joins @argv, which ends with NULL, with spaces. Each secret becomes "***". The first argument
 * may be a title that holds several. */
char *tacho_mask_command (const char *const *argv);

/* The same for a line whose arguments are already joined. It is read as a shell would split it. */
char *tacho_mask_line (const char *line);
