/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/names/shared-code.h"

#include "symbolizer/names/demangle.h"

#include <string.h>

#define MAX_NAMES_SHOWN 3

struct TachoSharedCode
{
  gboolean keep_parameters;
  gboolean may_be_folded; /* by its linker */
  GHashTable *names;      /* by the best symbol's string */
};

static gboolean
has_comment (TachoElfFile *file, const char *word)
{
  TachoSection section;

  return tacho_section_find (file, ".comment", &section) &&
         tacho_cursor_left (&section.bytes) > 0 &&
         memmem (section.bytes.at, tacho_cursor_left (&section.bytes), word, strlen (word)) != NULL;
}

TachoSharedCode *
tacho_shared_code_new (TachoElfFile *file, gboolean keep_parameters)
{
  TachoSharedCode *self = g_new0 (TachoSharedCode, 1);

  self->keep_parameters = keep_parameters;
  self->names = g_hash_table_new_full (NULL, NULL, NULL, g_free);

  /* GNU ld has no --icf. The others sign their work. */
  self->may_be_folded = has_comment (file, "LLD") || has_comment (file, "mold") ||
                        tacho_section_has_bytes (file, ".note.gnu.gold-version");
  return self;
}

void
tacho_shared_code_free (TachoSharedCode *self)
{
  g_hash_table_unref (self->names);
  g_free (self);
}

/* Symbols do not say whether they were merged, or are aliases that the source asked for, such as
 * `free` and `cfree`. Hardly any source has aliases among mangled names or static functions. */
static gboolean
is_other_function (const TachoSharedCode *self, const TachoFunctionSymbol *best,
                   const TachoFunctionSymbol *other)
{
  if (tacho_is_mangled (best->name) && tacho_is_mangled (other->name))
    return TRUE;
  if (other->is_secondary || g_str_has_prefix (other->name, "__"))
    return FALSE;
  return self->may_be_folded || (best->unit != NULL && other->unit != NULL);
}

static void
clear_spelling (gpointer spelling)
{
  tacho_spelling_clear (spelling);
}

/* A constructor's variants have one spelling. */
static GArray *
list_functions (TachoSharedCode *self, TachoSymbols *table, const TachoFunctionSymbol *best)
{
  g_autoptr (GArray) symbols = tacho_symbols_list_aliases (table, best->start_elf_addr);
  g_autoptr (GHashTable) seen = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  GArray *functions = g_array_new (FALSE, FALSE, sizeof (TachoSpelling));

  g_array_set_clear_func (functions, clear_spelling);
  for (guint i = 0; i < symbols->len; i++)
    {
      const TachoFunctionSymbol *symbol = &g_array_index (symbols, TachoFunctionSymbol, i);
      TachoSpelling spelling;

      if (i > 0 && !is_other_function (self, best, symbol))
        continue;
      spelling = tacho_demangle (symbol->name, table, self->keep_parameters);
      if (g_hash_table_add (seen, g_strconcat (spelling.name, spelling.signature, NULL)))
        g_array_append_val (functions, spelling);
      else
        tacho_spelling_clear (&spelling);
    }
  return functions;
}

static char *
join_names (TachoSharedCode *self, TachoSymbols *table, const TachoFunctionSymbol *best)
{
  g_autoptr (GArray) functions = list_functions (self, table, best);
  const TachoSpelling *all = (const TachoSpelling *) (void *) functions->data;
  guint n_shown = MIN (functions->len, MAX_NAMES_SHOWN);
  GString *text;

  if (functions->len < 2)
    return NULL;
  text = g_string_new (NULL);
  for (guint i = 0; i < n_shown; i++)
    {
      gboolean is_overload = FALSE;

      for (guint j = 0; j < n_shown; j++)
        is_overload |= j != i && g_str_equal (all[i].name, all[j].name);
      g_string_append_printf (text, "%s%s%s", i > 0 ? " | " : "", all[i].name,
                              is_overload && all[i].signature != NULL ? all[i].signature : "");
    }
  if (functions->len > n_shown)
    g_string_append_printf (text, " | %u more", functions->len - n_shown);
  return g_string_free (text, FALSE);
}

const char *
tacho_shared_code_get_name (TachoSharedCode *self, TachoSymbols *table,
                            const TachoFunctionSymbol *symbol)
{
  if (!symbol->has_aliases)
    return NULL;
  if (!g_hash_table_contains (self->names, symbol->name))
    g_hash_table_insert (self->names, (gpointer) symbol->name, join_names (self, table, symbol));
  return g_hash_table_lookup (self->names, symbol->name);
}
