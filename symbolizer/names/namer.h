/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Names the addresses of one file, from the best source that it can find. Worker only. */
#pragma once

#include "symbolizer/elf/elf-file.h"
#include "symbolizer/protocol/name.h"

typedef struct TachoNamer TachoNamer;

/* Reads nothing yet. All arguments are borrowed for the namer's life; see
 * symbolizer/protocol/terms.h. */
TachoNamer *tacho_namer_new (TachoElfFile *file, const char *path, int root_fd,
                             const char *const *debug_dirs, TachoNameFlags flags);
void tacho_namer_free (TachoNamer *self);

/* The result is borrowed until the next call. */
const TachoName *tacho_namer_lookup (TachoNamer *self, guint64 elf_addr);

/* Where the function that holds @elf_addr starts: by its symbol, its unwind entry or its code. */
guint64 tacho_namer_find_start (TachoNamer *self, guint64 elf_addr);

/* Where a call through that slot of the global offset table leads. Returns a name, borrowed like
 * that of a lookup, or else sets @target_elf_addr to a place in this file, if it knows either. */
const char *tacho_namer_follow_slot (TachoNamer *self, guint64 slot_elf_addr,
                                     guint64 *target_elf_addr);

/* For the unwinder: the separate debug file, which may hold .debug_frame. May be NULL. */
TachoElfFile *tacho_namer_get_debug_file (TachoNamer *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoNamer, tacho_namer_free)
