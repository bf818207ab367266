/* SPDX-License-Identifier: GPL-2.0-or-later */
/* GLib keeps the last value of an option that is given twice, and drops the first in silence. */
#pragma once

#include <glib.h>

/* Fails with TACHO_ERROR_USAGE if @argv gives two different values to an option that takes one.
 * @entries are all those of @context. Any other mistake is left for @context to find. */
gboolean tacho_options_check_repeats (GOptionContext *context, const GOptionEntry *entries,
                                      char **argv, GError **error);
