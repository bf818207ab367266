/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How the functions, inlined calls, types and namespaces of one unit nest, and what code each
 * covers. libdw has no way up from a DIE, and searches the unit anew for each address. Worker only.
 */
#pragma once

#include "symbolizer/names/dwarf-split.h"

typedef struct TachoScopes TachoScopes;

/* Reads all below @root. @split is its unit if it is in a split file, else NULL.
 * Ranges below @first_elf_addr belong to code that the linker dropped. */
TachoScopes *tacho_scopes_new (Dwarf_Die *root, const TachoSplitUnit *split,
                               guint64 first_elf_addr);
void tacho_scopes_free (TachoScopes *self);

/* Whether a part of the unit could not be read. */
gboolean tacho_scopes_are_damaged (const TachoScopes *self);

/* The innermost inlined call or function at @elf_addr. */
gboolean tacho_scopes_find (const TachoScopes *self, guint64 elf_addr, Dwarf_Die *die);

/* The call that returns to that address. Split units have none. */
gboolean tacho_scopes_find_call (const TachoScopes *self, guint64 return_elf_addr, Dwarf_Die *site);

/* Finds the real @function at @elf_addr and its tail calls. Returns how many went into @sites. */
guint tacho_scopes_list_tail_calls (const TachoScopes *self, guint64 elf_addr, Dwarf_Die *function,
                                    Dwarf_Die *sites, guint max_sites);

/* The scope around @die, passing over blocks. @parent may be @die. FALSE at the top. */
gboolean tacho_scopes_get_parent (const TachoScopes *self, Dwarf_Die *die, Dwarf_Die *parent);

/* Adds the code ranges of @die, from @first_elf_addr on. FALSE if they cannot be read. */
gboolean tacho_die_add_ranges (Dwarf_Die *die, guint64 first_elf_addr, TachoRangeIndex *index,
                               guint32 value);
