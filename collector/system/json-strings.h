/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Picks strings out of the JSON files of container runtimes. It builds no tree, and decodes no
 * escapes, which the names and paths that tacho wants do not have. */
#pragma once

#include <glib.h>

/* @path has the keys that lead to @value, each after a '>'. An array adds an empty one, so the
 * paths in [{"names": ["web"]}] start with ">>names>". Returns whether to go on. */
typedef gboolean (*TachoJsonStringFunc) (const char *path, const char *value, gpointer data);

/* Calls @func for each string that is a value and has no escape, as far as @text is sound. */
void tacho_json_strings_each (const char *text, TachoJsonStringFunc func, gpointer data);

/* The first one at @path, or NULL. */
char *tacho_json_strings_find (const char *text, const char *path);
