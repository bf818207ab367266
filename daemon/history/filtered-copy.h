/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Copies part of a capture into a new, complete one. */
#pragma once

#include "capture/reader.h"
#include "report/filter.h"

/* Returns a descriptor of a file in memory with what passes @spec. Unless @owner is TACHO_NO_UID,
 * it has just that user's samples, without kernel frames, and nothing else that could tell of
 * other users. The note that the source is cut short is left out. */
int tacho_filtered_copy_make (TachoReader *source, const TachoFilterSpec *spec, guint32 owner,
                              GError **error);
