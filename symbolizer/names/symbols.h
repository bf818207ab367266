/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The function symbols of one ELF file, sorted by address. Worker only. */
#pragma once

#include "symbolizer/elf/elf-section.h"

typedef struct TachoSymbols TachoSymbols;

typedef struct
{
  const char *name; /* NULL if there is no such symbol */
  const char *unit; /* the source file of a static function, or NULL */
  guint64 start_elf_addr;
  gboolean is_secondary; /* weak, untyped or of an old version, as aliases are */
  gboolean has_aliases;
  gboolean is_exported; /* under any of its names */
} TachoFunctionSymbol;

/* Reads .symtab and .dynsym. @file is borrowed, and so is every name that comes back. */
TachoSymbols *tacho_symbols_new (TachoElfFile *file);
void tacho_symbols_free (TachoSymbols *self);

/* The best known of the symbols whose size covers @elf_addr. */
TachoFunctionSymbol tacho_symbols_find (TachoSymbols *self, guint64 elf_addr);

/* A TachoFunctionSymbol for each of those that start nearest, the best known first. */
GArray *tacho_symbols_list_aliases (TachoSymbols *self, guint64 elf_addr);

/* Where the only function of this name starts. 0 if there is none, or if it is an ifunc. */
guint64 tacho_symbols_find_address (TachoSymbols *self, const char *name);

/* Whether functions of different source files have this name. */
gboolean tacho_symbols_have_several (TachoSymbols *self, const char *name);

/* The symbol without a size, as in hand-written assembly, that is the last to start at or before
 * @elf_addr. NULL unless the table lists local functions too: else unlisted code may lie between.
 */
const char *tacho_symbols_find_unsized (TachoSymbols *self, guint64 elf_addr,
                                        guint64 *start_elf_addr);

/* The name of an entry of .dynsym, defined or not, or NULL. */
const char *tacho_symbols_get_dynamic (TachoSymbols *self, guint32 index);

/* The best known of the functions that consist of a jump to @elf_addr, or NULL. This looks at
 * every symbol. */
const char *tacho_symbols_find_jump_to (TachoSymbols *self, guint64 elf_addr);

/* FALSE if the file certainly has no function of this name. */
gboolean tacho_symbols_may_have (TachoSymbols *self, const char *name);

/* Whether any symbol, defined or not, starts with @prefix, which must be a literal. */
gboolean tacho_symbols_mention (TachoSymbols *self, const char *prefix);
