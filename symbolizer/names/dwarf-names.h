/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Inlined calls and source lines from the DWARF of one program. Worker only. */
#pragma once

#include "symbolizer/elf/debug-files.h"
#include "symbolizer/names/dwarf-scopes.h"
#include "symbolizer/names/symbols.h"
#include "symbolizer/protocol/name.h"

typedef struct TachoDwarfNames TachoDwarfNames;

/* @file holds the DWARF, and was found at @path. It, @search and @symbols are borrowed. */
TachoDwarfNames *tacho_dwarf_names_new (TachoElfFile *file, const char *path,
                                        const TachoDebugSearch *search, TachoSymbols *symbols,
                                        TachoNameFlags flags);
void tacho_dwarf_names_free (TachoDwarfNames *self);

/* Fills the empty @levels with TachoNameLevel: the inlined calls at @elf_addr, then the real
 * function, whose name may be NULL. The strings last as long as @self. Returns why
 * something may be missing. */
TachoDwarfFault tacho_dwarf_names_find (TachoDwarfNames *self, guint64 elf_addr, GArray *levels);

/* For a function of which DWARF has only lines: the place of its first instruction, or NULL. */
const char *tacho_dwarf_names_get_place (TachoDwarfNames *self, guint64 start_elf_addr,
                                         gboolean with_line);

/* Those of the unit that has @elf_addr, or NULL. */
const TachoScopes *tacho_dwarf_names_get_scopes (TachoDwarfNames *self, guint64 elf_addr);
