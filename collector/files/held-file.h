/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The descriptors behind a pin: opened by an operation, and watched for changes in place. */
#pragma once

#include "collector/files/pins.h"

typedef struct TachoHeldFile TachoHeldFile;

typedef enum
{
  TACHO_HOLD_CODE,
  TACHO_HOLD_GROWING, /* meant to change, like a jitdump */
  TACHO_HOLD_VDSO,
} TachoHoldKind;

/* What tells one content of a file from the next. Zeroed if unknown. */
typedef struct
{
  guint64 size;
  gint64 modified_ns;
} TachoFileStamp;

/* Returns at once. @time_ns is the monotonic time of the mapping. @copy_budget, an atomic rc box,
 * holds the bytes left for private copies of files that are likely to be overwritten. */
TachoHeldFile *tacho_held_file_open (TachoBlockingIo *io, TachoHoldKind kind,
                                     const TachoMmapRecord *mmap, gint32 tid, gint64 time_ns,
                                     gssize *copy_budget);
TachoHeldFile *tacho_held_file_open_past (const TachoPast *past, const TachoMmapRecord *mmap);
void tacho_held_file_release (TachoHeldFile *self, TachoBlockingIo *io);

/* As tacho_pins_open. */
gboolean tacho_held_file_get (TachoHeldFile *self, TachoBlockingIo *io, TachoOpenFile *opened);

/* As it was when opened. */
TachoFileStamp tacho_held_file_get_stamp (TachoHeldFile *self);

/* Whether it is worth opening again for a new mapping: it failed, or the file has changed. */
gboolean tacho_held_file_is_stale (TachoHeldFile *self);

/* Whether reading it now gives something else than when it was opened, or than @earlier. */
gboolean tacho_held_file_is_spoiled (TachoHeldFile *self, TachoFileStamp earlier);
