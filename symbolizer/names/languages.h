/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads the symbols of languages that spell their names as C identifiers: Ada, Fortran, Haskell,
 * Nim and OCaml. Worker only. */
#pragma once

#include "symbolizer/names/symbols.h"

/* The name in the source, or NULL if @symbol is of none of them. Where a C function could have that
 * symbol too, it counts only if @table, which may be NULL, mentions the language's runtime.
 * Sets @serial to the number by which the compiler keeps namesakes apart, if there is one. */
char *tacho_read_language_symbol (const char *symbol, TachoSymbols *table, guint *serial);
