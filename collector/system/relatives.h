/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds running processes by their name or their ancestors. Neither function finds tacho itself,
 * or a process that is ending. */
#pragma once

#include <glib.h>

/* Of gint32: the processes whose name in the kernel is @comm. */
GArray *tacho_relatives_find_named (const char *comm);

/* Of gint32: the descendants of @pids that are not among them, each after its parent. */
GArray *tacho_relatives_find_descendants (const gint32 *pids, guint n_pids);
