/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The text of a source file that a capture names. */
#pragma once

#include "report/lines.h"

/* Whether a file is the one that was compiled, from the worst answer to the best. */
typedef enum
{
  TACHO_SOURCE_MISSING,
  TACHO_SOURCE_DIFFERENT, /* by its sum, or because it is too short */
  TACHO_SOURCE_NEWER,     /* than the program, and there is no sum to tell more */
  TACHO_SOURCE_UNCHECKED, /* nothing speaks for it or against it */
  TACHO_SOURCE_SAME,
} TachoSourceMatch;

/* What a capture says of the source of some code. */
typedef struct
{
  const char *path;
  const char *stamp;  /* or "" */
  gint64 recorded_ns; /* when the code had been compiled at the latest, or G_MAXINT64 */
  guint32 last_line;
  gboolean is_handed_on; /* so the profiled program must not choose a private file */

  /* For an interpreter's function, whose file may have changed before the recording too. */
  const char *function;
  guint32 definition_line; /* or 0 */
  gint64 started_ns;       /* before which it cannot have been read; for other code G_MAXINT64 */
} TachoSourceClues;

typedef struct
{
  TachoSourceMatch match;
  char *path;       /* where it was found, or NULL */
  GPtrArray *lines; /* raw, but with spaces for tabs, from line 1; NULL if they may not be shown */
  gboolean is_private; /* a file was passed over because of is_handed_on */
} TachoSource;

/* For the lines that one function has in one revision of a file, of which this is the @last. */
TachoSourceClues tacho_source_gather_clues (const TachoProfile *profile, const TachoLine *last);

/* Tries ever shorter ends of the path below each of @dirs (may be NULL), and then the path itself.
 * Returns the best of these, and never NULL. */
TachoSource *tacho_source_load (const TachoSourceClues *clues, const char *const *dirs);
void tacho_source_free (TachoSource *self);

/* Widens the lines from @first to @last to the definition of the function around them, as far as
 * the layout of the text shows it, and else by a few lines. */
void tacho_source_widen (const TachoSource *self, const TachoSourceClues *clues, guint32 *first,
                         guint32 *last);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoSource, tacho_source_free)
