/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Names code that a linker or compiler has merged, because several functions compiled to the same
 * bytes. Any of them may be the one that ran. Worker only. */
#pragma once

#include "symbolizer/names/symbols.h"

typedef struct TachoSharedCode TachoSharedCode;

/* @file is borrowed. */
TachoSharedCode *tacho_shared_code_new (TachoElfFile *file, gboolean keep_parameters);
void tacho_shared_code_free (TachoSharedCode *self);

/* "checksum | hash_key" for the code of @symbol, which is from @table; or NULL if the code is that
 * of one function. It lasts as long as @self. */
const char *tacho_shared_code_get_name (TachoSharedCode *self, TachoSymbols *table,
                                        const TachoFunctionSymbol *symbol);
