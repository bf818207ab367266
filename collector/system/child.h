/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The end of a process that tacho has started. */
#pragma once

#include <glib.h>

/* Waits for it. */
void tacho_reap_child (GPid pid);

/* Kills it, and does not wait: a process that is held by a hung mount may not die for a long time.
 */
void tacho_end_child (GPid pid);
