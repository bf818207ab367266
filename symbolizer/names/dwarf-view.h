/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Hands libdw just the sections, or parts of sections, that names need. Worker only.
 *
 * Given a whole file, libdw inflates every section, though location lists are often the largest;
 * it opens paths that the file names, outside the process's root and without care for FIFOs; and
 * version 0.188 reads neither zstd nor .dwp files. So the sections are laid out in memory, behind
 * room for ELF headers. Each view is a whole ELF file there, which libelf reads like any other. */
#pragma once

#include "symbolizer/elf/elf-section.h"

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
  gboolean damaged;                       /* one of them is there, but could not be loaded */

  /* Private. */
  guint8 *image;
  gsize size;
  guint n_views_left;
} TachoDwarfSections;

/* @suffix is "" or ".dwo". At most @n_views views, at least one, can be made of the result. */
void tacho_dwarf_sections_load (TachoDwarfSections *self, TachoElfFile *file, const char *suffix,
                                guint n_views);
void tacho_dwarf_sections_clear (TachoDwarfSections *self);

typedef struct TachoDwarfView TachoDwarfView;

/* Shows @parts, which are those of @sections or pieces of them. Borrows @sections. NULL if libdw
 * refuses them. */
TachoDwarfView *tacho_dwarf_view_new (TachoDwarfSections *sections, const TachoCursor *parts);
void tacho_dwarf_view_free (TachoDwarfView *self);

Dwarf *tacho_dwarf_view_get (TachoDwarfView *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoDwarfView, tacho_dwarf_view_free)
