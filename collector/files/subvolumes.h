/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tells apart the files that an mmap record does not. All subvolumes of a btrfs have one device
 * there, and a snapshot keeps the inode numbers and generations of its origin even for files that
 * are rewritten in it. Only stat gives each subvolume a device of its own. */
#pragma once

#include "collector/record.h"

/* Set, beside a pid, where the subvolume is one of several and only that process can tell which. */
#define TACHO_SUBVOLUME_OF_PROCESS (G_GUINT64_CONSTANT (1) << 63)

typedef struct TachoSubvolumes TachoSubvolumes;

TachoSubvolumes *tacho_subvolumes_new (void);
void tacho_subvolumes_free (TachoSubvolumes *self);

/* Sets the subvolume of a live mmap record. From any thread, and never blocks. */
void tacho_subvolumes_identify (TachoSubvolumes *self, TachoRecord *record);
