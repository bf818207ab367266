/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns symbols into the names that their source code uses. Worker only. */
#pragma once

#include "symbolizer/names/symbols.h"

typedef struct
{
  char *name;
  char *signature;     /* the parameter list that @name lacks, in C++ and D; or NULL */
  guint serial;        /* see tacho_read_language_symbol; or 0 */
  gboolean is_decoded; /* by the rules of a language */
} TachoSpelling;

/* Reads @symbol by the rules of its language. Drops the version after '@', Rust's hash, and the
 * suffix of a compiler's clone or fragment, such as ".isra.0" or ".cold". @table, which may be
 * NULL, has the other symbols of the file. */
TachoSpelling tacho_demangle (const char *symbol, TachoSymbols *table, gboolean keep_parameters);
void tacho_spelling_clear (TachoSpelling *self);

/* Whether it starts as a symbol of C++, Rust or D does. */
gboolean tacho_is_mangled (const char *symbol);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (TachoSpelling, tacho_spelling_clear)
