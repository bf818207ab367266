/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the unwind entry (FDE) of an address in .eh_frame or .debug_frame. Worker only.
 * libdw gives the rules at an address, but not where their entry starts and ends. */
#pragma once

#include <glib.h>
#include <libelf.h>

typedef struct
{
  const guint8 *bytes;
  gsize size;
  guint64 elf_addr;
} TachoBytes;

typedef struct
{
  guint64 start_elf_addr;
  guint64 end_elf_addr;
  guint64 entry_elf_addr; /* of the entry itself */
  gboolean is_in_table;   /* the linker's, which lets libdw find it without reading the others */
} TachoFde;

typedef struct TachoFdeIndex TachoFdeIndex;

/* Where the .eh_frame_hdr in @header says that .eh_frame is, or 0. */
guint64 tacho_fde_header_get_frames_addr (Elf *elf, const TachoBytes *header);

/* Uses the linker's table in @header, which may be empty. Without one, it reads all entries.
 * The bytes are borrowed for the index's life. */
TachoFdeIndex *tacho_fde_index_new (Elf *elf, const TachoBytes *frames, const TachoBytes *header,
                                    gboolean is_eh_frame);
void tacho_fde_index_free (TachoFdeIndex *self);

gboolean tacho_fde_index_find (TachoFdeIndex *self, guint64 elf_addr, TachoFde *fde);
