/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Looks up what a file exports, which stripping leaves in place. Worker only. */
#pragma once

#include "symbolizer/elf/elf-section.h"

/* Whether @file defines @name for the dynamic linker. Through a hash table, a name that it lacks
 * costs a page or two of even the largest file. @symbol may be NULL. */
gboolean tacho_exports_find (TachoElfFile *file, const char *name, GElf_Sym *symbol);

/* The ELF address of the dynamic section, or 0. */
guint64 tacho_exports_get_dynamic_addr (TachoElfFile *file);
