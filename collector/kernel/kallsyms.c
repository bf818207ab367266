/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/kernel/kallsyms.h"

#include "base/pages.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_TABLE_SIZE (64 * 1024 * 1024)
#define MAX_MODULE_FUNCTION_SIZE (64 * 1024)
#define KERNEL 1 /* the offset of "kernel"; 0 is that of the empty name */

typedef struct
{
  guint64 runtime_addr;
  guint32 name; /* 0 for data, which only ends the function before it */
  guint32 module;
} Symbol;

struct TachoKallsyms
{
  GArray *symbols;
  GString *strings;
};

static guint32
add_string (TachoKallsyms *self, const char *text)
{
  guint32 offset = (guint32) self->strings->len;

  g_string_append_len (self->strings, text, (gssize) strlen (text) + 1);
  return offset;
}

/* A line is "ADDRESS TYPE NAME", and for a module "\t[MODULE]" after that. */
static void
add_line (TachoKallsyms *self, char *line, guint32 *last_module)
{
  char *rest;
  Symbol symbol = { g_ascii_strtoull (line, &rest, 16), 0, KERNEL };
  char *name, *module;

  if (symbol.runtime_addr == 0 || rest[0] != ' ' || rest[1] == '\0' || rest[2] != ' ')
    return;
  name = rest + 3;
  module = strchr (name, '[');
  name[strcspn (name, " \t\r\n")] = '\0';
  if (module != NULL)
    {
      module[strcspn (module, "]")] = '\0';
      if (!g_str_equal (self->strings->str + *last_module, module + 1))
        *last_module = add_string (self, module + 1);
      symbol.module = *last_module;
    }
  if (strchr ("tTwW", rest[1]) != NULL)
    symbol.name = add_string (self, name);
  g_array_append_val (self->symbols, symbol);
}

/* Of several names for one address, the kernel itself uses the first. */
static int
compare_symbols (gconstpointer left, gconstpointer right)
{
  const Symbol *a = left, *b = right;

  if (a->runtime_addr != b->runtime_addr)
    return a->runtime_addr < b->runtime_addr ? -1 : 1;
  return (a->name - 1 > b->name - 1) - (a->name - 1 < b->name - 1);
}

static gboolean
ends_with (const TachoKallsyms *self, const char *name)
{
  const Symbol *symbols = (const Symbol *) self->symbols->data;

  return self->symbols->len > 0 &&
         g_str_equal (self->strings->str + symbols[self->symbols->len - 1].name, name);
}

TachoKallsyms *
tacho_kallsyms_load (const char *path, const char *last_name)
{
  TachoKallsyms *self = g_new0 (TachoKallsyms, 1);
  FILE *file = fopen (path, "re");
  guint32 last_module = KERNEL;
  char line[1024];

  self->symbols = g_array_new (FALSE, FALSE, sizeof (Symbol));
  self->strings = g_string_new (NULL);
  add_string (self, "");
  add_string (self, "kernel");
  if (file == NULL)
    return self;
  while (self->strings->len + self->symbols->len * sizeof (Symbol) < MAX_TABLE_SIZE &&
         (last_name == NULL || !ends_with (self, last_name)) &&
         fgets (line, sizeof line, file) != NULL)
    add_line (self, line, &last_module);
  fclose (file);
  g_array_sort (self->symbols, compare_symbols);
  return self;
}

void
tacho_kallsyms_free (TachoKallsyms *self)
{
  if (self == NULL)
    return;
  g_array_unref (self->symbols);
  g_string_free (self->strings, TRUE);
  g_free (self);
}

gboolean
tacho_kallsyms_is_empty (const TachoKallsyms *self)
{
  return self->symbols->len == 0;
}

/* Whether @symbol certainly reaches @runtime_addr. @next, which lies above that, may be NULL. */
static gboolean
covers (const TachoKallsyms *self, const Symbol *symbol, const Symbol *next, guint64 runtime_addr)
{
  const char *name = self->strings->str + symbol->name;
  const char *module = self->strings->str + symbol->module;
  gboolean same_module = next != NULL && g_str_equal (module, self->strings->str + next->module);

  if (symbol->name == 0 || g_str_equal (name, "_etext") || g_str_equal (name, "_einittext"))
    return FALSE;

  /* Generated code is packed among other code that the file does not list. */
  if (g_str_equal (module, "bpf") || g_str_has_prefix (module, "__builtin__"))
    return runtime_addr == symbol->runtime_addr;
  if (same_module &&
      (symbol->module == KERNEL ||
       (next->name != 0 && next->runtime_addr - symbol->runtime_addr <= MAX_MODULE_FUNCTION_SIZE)))
    return TRUE;
  return runtime_addr / TACHO_MIN_PAGE_SIZE == symbol->runtime_addr / TACHO_MIN_PAGE_SIZE;
}

gboolean
tacho_kallsyms_lookup (const TachoKallsyms *self, guint64 runtime_addr, const char **function,
                       const char **module)
{
  const Symbol *symbols = (const Symbol *) self->symbols->data;
  guint above = 0, found;

  for (guint high = self->symbols->len; above < high;)
    {
      guint middle = above + (high - above) / 2;

      if (symbols[middle].runtime_addr <= runtime_addr)
        above = middle + 1;
      else
        high = middle;
    }
  if (above == 0)
    return FALSE;
  for (found = above - 1; found > 0; found--)
    if (symbols[found - 1].runtime_addr != symbols[found].runtime_addr)
      break;
  if (!covers (self, &symbols[found], above < self->symbols->len ? &symbols[above] : NULL,
               runtime_addr))
    return FALSE;
  *function = self->strings->str + symbols[found].name;
  *module = self->strings->str + symbols[found].module;
  return TRUE;
}

guint64
tacho_kallsyms_find (const TachoKallsyms *self, const char *name)
{
  for (guint i = 0; i < self->symbols->len; i++)
    {
      const Symbol *symbol = &g_array_index (self->symbols, Symbol, i);

      if (g_str_equal (self->strings->str + symbol->name, name))
        return symbol->runtime_addr;
    }
  return 0;
}
