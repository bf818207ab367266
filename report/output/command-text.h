/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Shortens a command line to what tells it from others. */
#pragma once

#include <glib.h>

/* Returns safe text of at most @width columns. The program's folder goes first, and then the
 * arguments from the left, but not a source file or a script: "cc1 ... parse.c -quiet...". */
char *tacho_fit_command (const char *command, int width);
