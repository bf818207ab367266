/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The text of a source file that a capture names. */
#pragma once

#include <glib.h>

#define TACHO_MAX_SOURCE_SIZE (32 * 1024 * 1024)

typedef struct
{
  char *path;       /* where it was found */
  GPtrArray *lines; /* raw, but with spaces for tabs; the first is line 1 */
  gint64 modified_ns;
} TachoSource;

/* Tries ever shorter ends of @path below each of @dirs (may be NULL), and then @path itself.
 * Returns NULL unless it finds a regular file. */
TachoSource *tacho_source_load (const char *path, const char *const *dirs);
void tacho_source_free (TachoSource *self);

/* Widens the lines from @first to @last to the definition of @function around them, as far as
 * the layout of the text shows it, and else by a few lines. */
void tacho_source_widen (const TachoSource *self, const char *function, guint32 *first,
                         guint32 *last);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoSource, tacho_source_free)
