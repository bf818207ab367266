/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Without privilege, a library that was deleted or came from a closed memfd cannot be opened. What
 * its process has loaded of it can still be read: the code, its tables and its exported names. */
#pragma once

#include "collector/record.h"

/* A file of at most @max_size bytes with those parts at their offsets, or -1. It may block. */
int tacho_rebuild_mapped_image (gint32 tid, const TachoMmapRecord *mmap, gsize max_size);
