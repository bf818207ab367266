/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the chunks of a capture, stepping over what is damaged. Private to capture/. */
#pragma once

#include "capture/chunk.h"

typedef struct
{
  GArray *chunks; /* of TachoChunk; their payloads are not checked yet */
  guint version;
  guint64 size;
  guint n_damaged;       /* stretches between chunks that made no sense */
  guint64 damage_offset; /* of the first */
} TachoIndex;

gboolean tacho_index_build (TachoIndex *self, int fd, GError **error);
void tacho_index_clear (TachoIndex *self);
