/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads the daemon's history by position, and makes requests of it. It holds one segment at a time.
 */
#pragma once

#include "push/state.h"
#include "push/windows.h"

typedef struct TachoSpool TachoSpool;

/* All are borrowed. */
TachoSpool *tacho_spool_new (gboolean session_bus, const TachoFilterSpec *spec,
                             const TachoPacking *packing, TachoLabeller *labeller);
void tacho_spool_free (TachoSpool *self);

/* Asks which segments there are now. The calls below go by the last answer. */
gboolean tacho_spool_refresh (TachoSpool *self, GError **error);

/* Gives back the memory of the segment. */
void tacho_spool_rest (TachoSpool *self);

/* Where the samples of @since_ns are, or the next after it. */
gboolean tacho_spool_find_time (TachoSpool *self, gint64 since_ns, TachoPosition *position,
                                GError **error);

/* A little before the end of what is being written. Leaves @position alone unless that is later. */
gboolean tacho_spool_find_present (TachoSpool *self, TachoPosition *position, GError **error);

/* Appends the requests for about a minute from the start of @stretch, and moves that along. Its end
 * may lie at any distance. Adds to @n_lost the segments there that are gone or damaged. */
gboolean tacho_spool_read (TachoSpool *self, TachoStretch *stretch, GArray *requests,
                           guint64 *n_lost, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoSpool, tacho_spool_free)
