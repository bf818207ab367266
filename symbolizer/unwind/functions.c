/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/unwind/functions.h"

#include <string.h>

/* A function is a symbol of the dictionary, with its kind of code in the place of a callee and its
 * column in that of a stamp. */
struct TachoFunctions
{
  TachoDict *dict;
  guint32 n_taken;
  gsize size;
  guint32 serial;
};

TachoFunctions *
tacho_functions_new (void)
{
  TachoFunctions *self = g_new0 (TachoFunctions, 1);

  self->dict = tacho_dict_new ();
  return self;
}

void
tacho_functions_free (TachoFunctions *self)
{
  tacho_dict_unref (self->dict);
  g_free (self);
}

guint32
tacho_functions_add (TachoFunctions *self, const TachoLanguageFunction *function)
{
  TachoSymbol symbol = { .line = function->first_line,
                         .callee = function->code,
                         .stamp = function->first_column };

  symbol.function = tacho_dict_add_string (self->dict, function->name);
  symbol.source = tacho_dict_add_string (self->dict, function->source);
  return tacho_dict_add_symbol (self->dict, &symbol);
}

guint32
tacho_functions_take_new (TachoFunctions *self, TachoLanguageFunction *function)
{
  const TachoSymbol *symbol;

  if (self->n_taken + 1 == tacho_dict_count (self->dict, TACHO_TABLE_SYMBOLS))
    return 0;
  symbol = tacho_dict_symbol (self->dict, ++self->n_taken);
  *function = (TachoLanguageFunction){ tacho_dict_string (self->dict, symbol->function),
                                       tacho_dict_string (self->dict, symbol->source), symbol->line,
                                       symbol->callee, symbol->stamp };
  self->size += tacho_language_function_get_size (function);
  return self->n_taken;
}

void
tacho_functions_make_room (TachoFunctions *self)
{
  if (self->size < TACHO_KEPT_FUNCTIONS_SIZE)
    return;
  tacho_dict_unref (self->dict);
  *self = (TachoFunctions){ .dict = tacho_dict_new (), .serial = self->serial + 1 };
}

guint32
tacho_functions_get_serial (const TachoFunctions *self)
{
  return self->serial;
}
