/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/protocol/name.h"

#include <string.h>

static TachoId
add_unnamed_symbol (const TachoName *name, TachoDict *dict, TachoId location)
{
  const TachoLocation *where = tacho_dict_location (dict, location);
  const char *path = tacho_dict_string (dict, tacho_dict_file (dict, where->file)->path);
  const char *slash = strrchr (path, '/');
  g_autofree char *text = NULL;

  if (path[0] == '\0')
    return 0;

  /* Generated code has no known extent, and a row for each address would bury its total. */
  if (where->code == TACHO_CODE_JIT)
    text = g_strdup ("[unknown]");
  else
    text = g_strdup_printf ("%s+0x%" G_GINT64_MODIFIER "x", slash != NULL ? slash + 1 : path,
                            name->start_elf_addr);
  return tacho_dict_add_symbol (dict,
                                &(TachoSymbol){ .function = tacho_dict_add_string (dict, text) });
}

static TachoId
add_level (TachoDict *dict, const TachoNameLevel *level, TachoId inlined_into, TachoId callee)
{
  TachoSymbol entry = { .line = level->line, .inlined_into = inlined_into, .callee = callee };

  entry.function = tacho_dict_add_string (dict, level->function);
  entry.source = tacho_dict_add_string (dict, level->source);
  entry.stamp = tacho_dict_add_string (dict, level->stamp);
  entry.signature = tacho_dict_add_string (dict, level->signature);
  entry.declared = tacho_dict_add_string (dict, level->declared);
  return tacho_dict_add_symbol (dict, &entry);
}

static TachoId
add_callees (const TachoName *name, TachoDict *dict)
{
  TachoId next = 0;

  for (guint i = name->n_callees; i-- > 0;)
    {
      TachoNameLevel level = name->callees[i];

      /* A symbol that is all zeroes would be none. */
      if (level.function[0] == '\0')
        level.line = 1;
      next =
          add_level (dict, &level,
                     add_level (dict, &(TachoNameLevel){ .function = level.shared }, 0, 0), next);
    }
  return next;
}

void
tacho_name_apply (const TachoName *name, TachoDict *dict, TachoId location)
{
  TachoId symbol = name->n_levels == 0 ? add_unnamed_symbol (name, dict, location) : 0;

  for (guint i = name->n_levels; i-- > 0;)
    symbol = add_level (dict, &name->levels[i], symbol, i == 0 ? add_callees (name, dict) : 0);
  tacho_dict_name_location (dict, location, symbol, name->unknown);
}

char *
tacho_dwarf_fault_explain (TachoDwarfFault fault, const char *path)
{
  static const char *const causes[TACHO_N_DWARF_FAULTS] = {
    [TACHO_DWARF_UNREADABLE] = "its DWARF is damaged, or of a kind that this tacho cannot read",
    [TACHO_DWARF_NO_SPLIT_FILE] = "its .dwo or .dwp files are missing, unreadable or of another "
                                  "build; give their folder to 'tacho symbolize --debug-dir'",
    [TACHO_DWARF_NO_SHARED_FILE] = "the file to which dwz moved some of its DWARF is missing or "
                                   "unreadable; give its folder to 'tacho symbolize --debug-dir'",
  };

  return g_strdup_printf ("%s: some inlined frames or source lines could not be read, because %s",
                          path, causes[fault]);
}
