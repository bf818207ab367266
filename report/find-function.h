/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the functions that a user means by a name. */
#pragma once

#include "report/tree.h"

/* Returns a flag for each function, set for those of exactly this name, else for those that have
 * it without their scope, template arguments, parameters or a suffix such as ".isra.0", else for
 * the only name that contains it. Fails with the likely names. Free with g_free. */
gboolean *tacho_lookup_function (const TachoTree *tree, const char *name, GError **error);

/* "ns::vec<int>::push(int) const" becomes "ns::vec::push". */
char *tacho_strip_function_name (const char *name);
