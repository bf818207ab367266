/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A table of the functions in /proc/kallsyms, or in a copy of it. */
#pragma once

#include <glib.h>

typedef struct TachoKallsyms TachoKallsyms;

/* A file that cannot be read, or shows only zeroes, gives an empty table.
 * Reading stops after the text symbol @last_name, unless that is NULL. */
TachoKallsyms *tacho_kallsyms_load (const char *path, const char *last_name);
void tacho_kallsyms_free (TachoKallsyms *self);

gboolean tacho_kallsyms_is_empty (const TachoKallsyms *self);

/* The file gives no sizes, so this fails wherever the function before may already have ended.
 * The strings belong to the table. */
gboolean tacho_kallsyms_lookup (const TachoKallsyms *self, guint64 runtime_addr,
                                const char **function, const char **module);

/* The address of a text symbol, or 0. */
guint64 tacho_kallsyms_find (const TachoKallsyms *self, const char *name);
