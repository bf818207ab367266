/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/names/namer.h"

#include "symbolizer/arch/arch.h"
#include "symbolizer/arch/plt.h"
#include "symbolizer/elf/debug-files.h"
#include "symbolizer/names/demangle.h"
#include "symbolizer/names/dwarf-names.h"
#include "symbolizer/names/symbols.h"

/* Each source is opened when the ones before it first fail to name an address. */
typedef enum
{
  SYMBOLS_OWN,
  SYMBOLS_SEPARATE,
  SYMBOLS_MINI,
  N_SYMBOL_SOURCES,
} SymbolSource;

struct TachoNamer
{
  TachoElfFile *file;
  TachoDebugSearch search;
  TachoNameFlags flags;

  gboolean sought_debug_file;
  TachoElfFile *debug_file;
  char *debug_path;
  TachoElfFile *mini_file;

  gboolean sought_go_table;
  TachoGoTable *go_table;

  gboolean sought_symbols[N_SYMBOL_SOURCES];
  TachoSymbols *symbols[N_SYMBOL_SOURCES];
  TachoPlt *plt;

  gboolean sought_dwarf;
  TachoDwarfNames *dwarf;

  /* The last result. */
  TachoName name;
  GArray *levels;
  char *function;
};

TachoNamer *
tacho_namer_new (TachoElfFile *file, const char *path, int root_fd, const char *const *debug_dirs,
                 TachoNameFlags flags)
{
  TachoNamer *self = g_new0 (TachoNamer, 1);

  self->file = file;
  self->search = (TachoDebugSearch){ path, root_fd, debug_dirs };
  self->flags = flags;
  self->levels = g_array_new (FALSE, FALSE, sizeof (TachoNameLevel));
  return self;
}

void
tacho_namer_free (TachoNamer *self)
{
  if (self == NULL)
    return;
  for (guint i = 0; i < N_SYMBOL_SOURCES; i++)
    g_clear_pointer (&self->symbols[i], tacho_symbols_free);
  g_clear_pointer (&self->dwarf, tacho_dwarf_names_free);
  g_clear_pointer (&self->plt, tacho_plt_free);
  tacho_go_table_free (self->go_table);
  tacho_elf_file_free (self->mini_file);
  tacho_elf_file_free (self->debug_file);
  g_free (self->debug_path);
  g_free (self->function);
  g_array_unref (self->levels);
  g_free (self);
}

/* Returns TRUE the first time. */
static gboolean
is_due (gboolean *done)
{
  gboolean was_done = *done;

  *done = TRUE;
  return !was_done;
}

TachoElfFile *
tacho_namer_get_debug_file (TachoNamer *self)
{
  if (is_due (&self->sought_debug_file))
    self->debug_file = tacho_debug_find_separate (&self->search, self->file, &self->debug_path);
  return self->debug_file;
}

TachoGoTable *
tacho_namer_get_go_table (TachoNamer *self)
{
  if (is_due (&self->sought_go_table))
    self->go_table = tacho_go_table_new_for_file (self->file);
  return self->go_table;
}

static TachoSymbols *
get_symbols (TachoNamer *self, SymbolSource source)
{
  if (is_due (&self->sought_symbols[source]))
    {
      TachoElfFile *file = self->file;

      if (source == SYMBOLS_SEPARATE)
        file = tacho_namer_get_debug_file (self);
      else if (source == SYMBOLS_MINI)
        file = self->mini_file = tacho_debug_unpack_mini (self->file);
      if (file != NULL)
        self->symbols[source] = tacho_symbols_new (file);
    }
  return self->symbols[source];
}

/* The fullest table, which tells the most about the file's languages. */
static TachoSymbols *
get_best_symbols (TachoNamer *self)
{
  return self->symbols[SYMBOLS_SEPARATE] != NULL ? self->symbols[SYMBOLS_SEPARATE]
                                                 : get_symbols (self, SYMBOLS_OWN);
}

static char *
spell (TachoNamer *self, const char *symbol)
{
  g_auto (TachoSpelling) spelling =
      tacho_demangle (symbol, get_best_symbols (self), self->flags & TACHO_NAME_SIGNATURES);

  return g_steal_pointer (&spelling.name);
}

static const char *
find_sized_symbol (TachoNamer *self, guint64 elf_addr)
{
  const char *symbol = NULL;

  for (SymbolSource source = 0; source < N_SYMBOL_SOURCES && symbol == NULL; source++)
    if (get_symbols (self, source) != NULL)
      symbol = tacho_symbols_find (self->symbols[source], elf_addr);
  return symbol;
}

/* The entry of the code that a signal handler returns to starts one byte before it, for unwinders
 * that take one from every return address. */
static gboolean
is_before_signal_return (TachoNamer *self, guint64 elf_addr)
{
  const TachoArch *arch = tacho_arch_for_elf (tacho_elf_file_get_elf (self->file));
  gint32 offset;

  return arch != NULL &&
         !tacho_arch_is_signal_return (arch, TACHO_CODE_OF (self->file), elf_addr, &offset) &&
         tacho_arch_is_signal_return (arch, TACHO_CODE_OF (self->file), elf_addr + 1, &offset);
}

/* The start of the unwind entry that covers @elf_addr, or 0. */
static guint64
find_entry_start (TachoNamer *self, guint64 elf_addr)
{
  guint64 start = 0, end;

  if (tacho_elf_file_find_unwind_entry (self->file, elf_addr, &start, &end) ||
      (tacho_namer_get_debug_file (self) != NULL &&
       tacho_elf_file_find_unwind_entry (self->debug_file, elf_addr, &start, &end)))
    return start + (start < elf_addr && is_before_signal_return (self, start));
  return 0;
}

/* A symbol without a size names the unwind entry that it starts. In code without unwind entries,
 * such as V8's builtins, it names what lies before the next symbol. */
static const char *
find_unsized_symbol (TachoNamer *self, guint64 elf_addr, guint64 entry_start)
{
  /* MiniDebugInfo omits what .dynsym has, so it does not say where the next symbol is. */
  SymbolSource last = entry_start != 0 ? SYMBOLS_MINI : SYMBOLS_SEPARATE;

  for (SymbolSource source = 0; source <= last; source++)
    {
      const char *symbol = NULL;
      guint64 start = 0;

      if (get_symbols (self, source) != NULL)
        symbol = tacho_symbols_find_unsized (self->symbols[source],
                                             entry_start != 0 ? entry_start : elf_addr, &start);
      if (symbol != NULL &&
          (entry_start != 0 ? start == entry_start : find_entry_start (self, start) == 0))
        return symbol;
    }
  return NULL;
}

static char *
name_stub (TachoNamer *self, guint64 elf_addr)
{
  g_autofree char *function = NULL;
  TachoPltTarget target;
  const char *symbol;

  if (self->plt == NULL)
    self->plt = tacho_plt_new (self->file);
  if (!tacho_plt_find (self->plt, elf_addr, &target))
    return NULL;
  if (target.symbol != 0)
    symbol = tacho_symbols_get_dynamic (get_symbols (self, SYMBOLS_OWN), target.symbol);
  else
    symbol = find_sized_symbol (self, target.resolver_elf_addr);
  if (symbol == NULL)
    return NULL;
  function = spell (self, symbol);
  return g_strconcat (function, "@plt", NULL);
}

/* NULL if no symbol provably covers @elf_addr; then it sets the result's start. */
static char *
name_by_symbol (TachoNamer *self, guint64 elf_addr)
{
  const char *symbol = find_sized_symbol (self, elf_addr);

  if (symbol == NULL)
    {
      guint64 start = find_entry_start (self, elf_addr);

      self->name.start_elf_addr = start != 0 ? start : elf_addr;
      symbol = find_unsized_symbol (self, elf_addr, start);

      /* The vdso is stripped, and its clock_gettime is one jump to a static function. */
      if (symbol == NULL && start != 0 && g_str_has_prefix (self->search.path, "[vdso"))
        symbol = tacho_symbols_find_jump_to (get_symbols (self, SYMBOLS_OWN), start);
    }
  return symbol != NULL ? spell (self, symbol) : NULL;
}

static void
add_function (TachoNamer *self, const char *function)
{
  g_array_append_vals (self->levels, &(TachoNameLevel){ .function = function }, 1);
}

static gboolean
name_go (TachoNamer *self, guint64 elf_addr)
{
  TachoGoTable *table = tacho_namer_get_go_table (self);
  TachoGoFrame frame;

  if (table == NULL || !tacho_go_table_find_frame (table, elf_addr, &frame))
    return FALSE;
  if (self->flags & TACHO_NAME_INLINES)
    tacho_go_table_find_levels (table, elf_addr, self->levels);
  else
    add_function (self, frame.function);
  return TRUE;
}

static TachoDwarfNames *
get_dwarf (TachoNamer *self)
{
  if (!(self->flags & TACHO_NAME_INLINES) || !is_due (&self->sought_dwarf))
    return self->dwarf;
  if (tacho_debug_has_dwarf (self->file))
    self->dwarf = tacho_dwarf_names_new (self->file, self->search.path, &self->search,
                                         get_best_symbols (self), self->flags);
  else if (tacho_namer_get_debug_file (self) != NULL)
    self->dwarf = tacho_dwarf_names_new (self->debug_file, self->debug_path, &self->search,
                                         get_best_symbols (self), self->flags);
  return self->dwarf;
}

/* The real function takes its symbol's name, so that it is the same with DWARF and without. */
static void
name_native (TachoNamer *self, guint64 elf_addr)
{
  TachoNameLevel *real;

  self->function = name_stub (self, elf_addr);
  if (self->function == NULL)
    {
      self->function = name_by_symbol (self, elf_addr);
      if (get_dwarf (self) != NULL)
        self->name.dwarf_fault = tacho_dwarf_names_find (self->dwarf, elf_addr, self->levels);
    }
  if (self->levels->len == 0)
    add_function (self, NULL);
  real = &g_array_index (self->levels, TachoNameLevel, self->levels->len - 1);
  if (self->function != NULL)
    real->function = self->function;
  if (real->function == NULL || real->function[0] == '\0')
    g_array_set_size (self->levels, 0);
}

const TachoName *
tacho_namer_lookup (TachoNamer *self, guint64 elf_addr)
{
  self->name = (TachoName){ .start_elf_addr = elf_addr };
  g_array_set_size (self->levels, 0);
  g_clear_pointer (&self->function, g_free);
  if (tacho_elf_file_get_elf (self->file) == NULL)
    {
      self->name.unknown = TACHO_UNKNOWN_BAD_FILE;
      return &self->name;
    }

  if (elf_addr == TACHO_NAME_ASK_SHARED_ID)
    {
      if ((self->function = tacho_debug_get_shared_id (self->file)) != NULL)
        add_function (self, self->function);
    }
  else if (!name_go (self, elf_addr))
    name_native (self, elf_addr);
  self->name.levels = (const TachoNameLevel *) self->levels->data;
  self->name.n_levels = self->levels->len;
  self->name.unknown = self->levels->len > 0 ? TACHO_UNKNOWN_NONE : TACHO_UNKNOWN_NO_SYMBOL;
  return &self->name;
}
