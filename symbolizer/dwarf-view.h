/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Hands libdw just the sections, or parts of sections, that names need. Worker only.
 *
 * Given a whole file, libdw inflates every section, though location lists are often the largest;
 * it opens paths that the file names, outside the process's root and without care for FIFOs; and
 * version 0.188 reads neither zstd nor .dwp files. */
#pragma once

#include "symbolizer/elf-section.h"

typedef enum
{
  TACHO_DWARF_INFO,
  TACHO_DWARF_ABBREV,
  TACHO_DWARF_STR,
  TACHO_DWARF_STR_OFFSETS,
  TACHO_DWARF_LINE,
  TACHO_DWARF_LINE_STR,
  TACHO_DWARF_ADDR,
  TACHO_DWARF_RANGES,
  TACHO_DWARF_RNGLISTS,
  TACHO_DWARF_N_PARTS,
} TachoDwarfPart;

typedef struct
{
  TachoCursor parts[TACHO_DWARF_N_PARTS]; /* inflated; empty where missing or damaged */
  gpointer buffers[TACHO_DWARF_N_PARTS];
} TachoDwarfSections;

/* @suffix is "" or ".dwo". The parts may borrow from @file. */
void tacho_dwarf_sections_load (TachoDwarfSections *self, TachoElfFile *file, const char *suffix);
void tacho_dwarf_sections_clear (TachoDwarfSections *self);

typedef struct TachoDwarfView TachoDwarfView;

/* Borrows the bytes of TACHO_DWARF_N_PARTS @parts. NULL if libdw finds nothing in them. */
TachoDwarfView *tacho_dwarf_view_new (const TachoCursor *parts);
void tacho_dwarf_view_free (TachoDwarfView *self);

Dwarf *tacho_dwarf_view_get (TachoDwarfView *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoDwarfView, tacho_dwarf_view_free)
