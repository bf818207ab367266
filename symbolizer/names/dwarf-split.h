/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The half of a unit that -gsplit-dwarf leaves in a .dwo file or a .dwp package. Worker only. */
#pragma once

#include "symbolizer/elf/debug-files.h"
#include "symbolizer/elf/range-index.h"
#include "symbolizer/names/dwarf-view.h"

/* The split files of one program. */
typedef struct TachoSplitFiles TachoSplitFiles;

/* One unit. It lasts as long as the TachoSplitFiles. */
typedef struct TachoSplitUnit TachoSplitUnit;

/* Borrows @search, and @sections, which hold the skeletons. */
TachoSplitFiles *tacho_split_files_new (const TachoDebugSearch *search,
                                        const TachoDwarfSections *sections);
void tacho_split_files_free (TachoSplitFiles *self);

/* Sets @root to the unit's own DIE. NULL if @skeleton is none, or no file has a unit of its id. */
TachoSplitUnit *tacho_split_files_open_unit (TachoSplitFiles *self, Dwarf_Die *skeleton,
                                             Dwarf_Die *root);

/* Adds the code of @die, whose addresses libdw cannot read without the skeleton. */
void tacho_split_unit_add_ranges (const TachoSplitUnit *self, Dwarf_Die *die,
                                  TachoRangeIndex *index, guint32 value);
