/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel keeps only the first 15 bytes of the name by which a program was started. These
 * functions find the rest. Each returns a name that begins with @cut, or NULL. */
#pragma once

#include <glib.h>

#define TACHO_KERNEL_NAME_LENGTH 15

/* Whether @name is as long as the kernel's names can be. */
gboolean tacho_name_may_be_cut (const char *name);

/* From a path. That of the program's file gives no name to a script, and the target's name to a
 * symbolic link, so it is the last resort. */
char *tacho_whole_name_from_file (const char *cut, const char *path);

/* From the start of /proc/PID/cmdline. */
char *tacho_whole_name_from_arguments (const char *cut, const GString *arguments);

/* From both, of the process that has @pid now. */
char *tacho_whole_name_read (const char *cut, gint32 pid);
