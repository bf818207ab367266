/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One ELF file in memory. Worker only. */
#pragma once

#include "symbolizer/elf/fde-index.h"

#include <elfutils/libdw.h>
#include <glib.h>
#include <libelf.h>

typedef struct TachoElfFile TachoElfFile;

/* Maps @fd, which may then be closed, and reads only its header. NULL if it cannot be mapped. */
TachoElfFile *tacho_elf_file_new (int fd);
void tacho_elf_file_free (TachoElfFile *self);

/* NULL if it is not an ELF file. Every other function then finds nothing. */
Elf *tacho_elf_file_get_elf (TachoElfFile *self);

/* Lower-case hex, or "". */
const char *tacho_elf_file_get_build_id (TachoElfFile *self);

/* Converts through the PT_LOAD that holds @file_offset, an executable one by preference. */
gboolean tacho_elf_file_offset_to_addr (TachoElfFile *self, guint64 file_offset, guint64 *elf_addr);

/* The GElf_Phdr of each PT_LOAD, cut to the file's size. */
const GArray *tacho_elf_file_get_segments (TachoElfFile *self);

/* Whether a loader would make an executable mapping of just these bytes of the file. */
gboolean tacho_elf_file_fits_mapping (TachoElfFile *self, guint64 file_offset, guint64 size);

/* The file's bytes from @elf_addr to the end of its segment, or NULL. */
const guint8 *tacho_elf_file_bytes_at (TachoElfFile *self, guint64 elf_addr, gsize *size);

Elf_Scn *tacho_elf_file_find_section (TachoElfFile *self, const char *name);

/* The range of the unwind entry (FDE) that covers @elf_addr. */
gboolean tacho_elf_file_find_unwind_entry (TachoElfFile *self, guint64 elf_addr,
                                           guint64 *start_elf_addr, guint64 *end_elf_addr);

/* The same, in one of the two sections. */
gboolean tacho_elf_file_find_eh_frame (TachoElfFile *self, guint64 elf_addr, TachoFde *fde);
gboolean tacho_elf_file_find_debug_frame (TachoElfFile *self, guint64 elf_addr, TachoFde *fde);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoElfFile, tacho_elf_file_free)
