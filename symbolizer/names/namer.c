/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/names/namer.h"

#include "symbolizer/arch/arch.h"
#include "symbolizer/arch/plt.h"
#include "symbolizer/elf/debug-files.h"
#include "symbolizer/names/bare-code.h"
#include "symbolizer/names/demangle.h"
#include "symbolizer/names/dwarf-calls.h"
#include "symbolizer/names/shared-code.h"

#define MAX_SIGNAL_RETURN_SIZE 16 /* the code of larger functions need not be paged in */
#define N_SPELLINGS 1024

/* Many addresses are in one function. */
typedef struct
{
  char *symbol;
  TachoSpelling spelling;
} KnownSpelling;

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

  gboolean sought_symbols[N_SYMBOL_SOURCES];
  TachoSymbols *symbols[N_SYMBOL_SOURCES];
  TachoPlt *plt;
  TachoSharedCode *shared_code;
  TachoBareCode *bare_code;
  KnownSpelling *spellings; /* each at the hash of its symbol; or NULL */

  gboolean sought_dwarf;
  TachoDwarfNames *dwarf;

  /* The last result. */
  TachoName name;
  GArray *levels;
  GArray *callees;
  GPtrArray *texts;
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
  self->callees = g_array_new (FALSE, FALSE, sizeof (TachoNameLevel));
  self->texts = g_ptr_array_new_with_free_func (g_free);
  return self;
}

static void
clear_known (KnownSpelling *known)
{
  g_free (known->symbol);
  tacho_spelling_clear (&known->spelling);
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
  tacho_elf_file_free (self->mini_file);
  tacho_elf_file_free (self->debug_file);
  g_free (self->debug_path);
  for (guint i = 0; self->spellings != NULL && i < N_SPELLINGS; i++)
    clear_known (&self->spellings[i]);
  g_free (self->spellings);
  g_clear_pointer (&self->shared_code, tacho_shared_code_free);
  g_clear_pointer (&self->bare_code, tacho_bare_code_free);
  g_ptr_array_unref (self->texts);
  g_array_unref (self->callees);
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

/* Takes @text, and keeps it as long as the result. */
static const char *
keep (TachoNamer *self, char *text)
{
  g_ptr_array_add (self->texts, text);
  return text;
}

/* The result is borrowed until the next call. */
static TachoSpelling
demangle (TachoNamer *self, const char *symbol)
{
  KnownSpelling *known;

  if (self->spellings == NULL)
    self->spellings = g_new0 (KnownSpelling, N_SPELLINGS);
  known = &self->spellings[g_str_hash (symbol) % N_SPELLINGS];
  if (g_strcmp0 (known->symbol, symbol) != 0)
    {
      clear_known (known);
      *known = (KnownSpelling){ g_strdup (symbol),
                                tacho_demangle (symbol, get_best_symbols (self),
                                                self->flags & TACHO_NAME_SIGNATURES) };
    }
  return known->spelling;
}

/* Without DWARF, the source file of a static function or a compiler's serial number stands for its
 * place. A fragment, or the clone of an inline function, is local without being static. */
static TachoNameLevel
spell (TachoNamer *self, const TachoFunctionSymbol *symbol)
{
  TachoSpelling spelling = demangle (self, symbol->name);
  TachoNameLevel level = { .function = keep (self, g_strdup (spelling.name)),
                           .signature = keep (self, g_strdup (spelling.signature)) };

  if (spelling.serial != 0)
    level.declared = keep (self, g_strdup_printf ("#%u", spelling.serial));
  else if (strstr (symbol->name, ".cold") == NULL && strstr (symbol->name, ".warm") == NULL &&
           (!tacho_is_mangled (symbol->name) || g_str_has_prefix (symbol->name, "_ZL") ||
            strstr (symbol->name, "_GLOBAL__N") != NULL))
    level.declared = symbol->unit;
  if (level.declared == NULL && !tacho_is_mangled (symbol->name) &&
      strchr (symbol->name, '.') == NULL &&
      tacho_symbols_have_several (get_best_symbols (self), symbol->name))
    level.declared = "global";
  return level;
}

/* Sets @shared, unless that is NULL, to the name of the code if several functions have it. */
static TachoFunctionSymbol
find_sized_symbol (TachoNamer *self, guint64 elf_addr, const char **shared)
{
  for (SymbolSource source = 0; source < N_SYMBOL_SOURCES; source++)
    {
      TachoSymbols *table = get_symbols (self, source);
      TachoFunctionSymbol symbol = { 0 };

      if (table != NULL)
        symbol = tacho_symbols_find (table, elf_addr);
      if (symbol.name == NULL)
        continue;
      if (self->shared_code == NULL)
        self->shared_code = tacho_shared_code_new (self->file, self->flags & TACHO_NAME_SIGNATURES);
      if (shared != NULL)
        *shared = tacho_shared_code_get_name (self->shared_code, table, &symbol);
      return symbol;
    }
  return (TachoFunctionSymbol){ 0 };
}

/* The entry of the code that a signal handler returns to starts one byte before it, for unwinders
 * that take one from every return address. */
static gboolean
is_before_signal_return (TachoNamer *self, guint64 elf_addr)
{
  const TachoArch *arch = tacho_arch_for_elf (tacho_elf_file_get_elf (self->file));
  gint32 offset;

  return arch != NULL &&
         !arch->is_signal_return (arch, TACHO_CODE_OF (self->file), elf_addr, &offset) &&
         arch->is_signal_return (arch, TACHO_CODE_OF (self->file), elf_addr + 1, &offset);
}

/* The start of the unwind entry that covers @elf_addr, or 0. */
static guint64
find_entry_start (TachoNamer *self, guint64 elf_addr)
{
  guint64 start = 0, end;

  if (tacho_elf_file_find_unwind_entry (self->file, elf_addr, &start, &end) ||
      (tacho_namer_get_debug_file (self) != NULL &&
       tacho_elf_file_find_unwind_entry (self->debug_file, elf_addr, &start, &end)))
    return start + (start < elf_addr && end - start <= MAX_SIGNAL_RETURN_SIZE &&
                    is_before_signal_return (self, start));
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

static TachoPlt *
get_plt (TachoNamer *self)
{
  if (self->plt == NULL)
    self->plt = tacho_plt_new (self->file);
  return self->plt;
}

static const char *
name_plt_target (TachoNamer *self, const TachoPltTarget *target)
{
  TachoFunctionSymbol symbol = { 0 };

  if (target->symbol != 0)
    symbol.name = tacho_symbols_get_dynamic (get_symbols (self, SYMBOLS_OWN), target->symbol);
  else
    symbol = find_sized_symbol (self, target->resolver_elf_addr, NULL);
  return symbol.name != NULL ? spell (self, &symbol).function : NULL;
}

static const char *
name_stub (TachoNamer *self, guint64 elf_addr)
{
  TachoPltTarget target;
  const char *name =
      tacho_plt_find (get_plt (self), elf_addr, &target) ? name_plt_target (self, &target) : NULL;

  return name != NULL ? keep (self, g_strconcat (name, "@plt", NULL)) : NULL;
}

const char *
tacho_namer_follow_slot (TachoNamer *self, guint64 slot_elf_addr, guint64 *target_elf_addr)
{
  TachoPltTarget target;

  if (!tacho_plt_find_slot (get_plt (self), slot_elf_addr, &target))
    return NULL;
  *target_elf_addr = target.elf_addr;
  return target.elf_addr == 0 ? name_plt_target (self, &target) : NULL;
}

static guint64
find_bare_start (TachoNamer *self, guint64 elf_addr)
{
  if (self->bare_code == NULL)
    self->bare_code = tacho_bare_code_new (self->file);
  return tacho_bare_code_find_start (self->bare_code, elf_addr);
}

guint64
tacho_namer_find_start (TachoNamer *self, guint64 elf_addr)
{
  TachoFunctionSymbol symbol = find_sized_symbol (self, elf_addr, NULL);
  guint64 start = symbol.name != NULL ? symbol.start_elf_addr : find_entry_start (self, elf_addr);

  for (SymbolSource source = 0; start == 0 && source <= SYMBOLS_SEPARATE; source++)
    if (get_symbols (self, source) == NULL ||
        tacho_symbols_find_unsized (self->symbols[source], elf_addr, &start) == NULL ||
        find_entry_start (self, start) != 0)
      start = 0;
  return start != 0 ? start : find_bare_start (self, elf_addr);
}

/* Has no name if no symbol provably covers @elf_addr; then it sets the result's start. */
static TachoFunctionSymbol
find_symbol (TachoNamer *self, guint64 elf_addr, const char **shared)
{
  TachoFunctionSymbol symbol = find_sized_symbol (self, elf_addr, shared);

  if (symbol.name == NULL)
    {
      guint64 start = find_entry_start (self, elf_addr);

      self->name.start_elf_addr = start;
      symbol.name = find_unsized_symbol (self, elf_addr, start);

      /* The vdso is stripped, and its clock_gettime is one jump to a static function. */
      if (symbol.name == NULL && start != 0 && g_str_has_prefix (self->search.path, "[vdso"))
        symbol.name = tacho_symbols_find_jump_to (get_symbols (self, SYMBOLS_OWN), start);
      if (symbol.name == NULL && start == 0)
        self->name.start_elf_addr = find_bare_start (self, elf_addr);
      else if (start == 0)
        self->name.start_elf_addr = elf_addr;
    }
  return symbol;
}

static void
add_function (TachoNamer *self, const char *function)
{
  g_array_append_vals (self->levels, &(TachoNameLevel){ .function = function }, 1);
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
take_symbol (TachoNamer *self, const TachoFunctionSymbol *symbol, TachoNameLevel *real)
{
  TachoNameLevel spelt = spell (self, symbol);

  real->function = spelt.function;
  real->signature = spelt.signature;
  if (real->declared == NULL && self->dwarf != NULL && symbol->start_elf_addr != 0)
    real->declared =
        tacho_dwarf_names_get_place (self->dwarf, symbol->start_elf_addr,
                                     strchr (spelt.function, '{') != NULL ||
                                         (spelt.declared != NULL && spelt.declared[0] == '#'));
  if (real->declared == NULL)
    real->declared = spelt.declared;
}

static TachoNameLevel
find_real_level (TachoNamer *self, guint64 elf_addr)
{
  g_autoptr (GArray) levels = g_array_new (FALSE, FALSE, sizeof (TachoNameLevel));

  tacho_dwarf_names_find (self->dwarf, elf_addr, levels);
  return levels->len > 0 ? g_array_index (levels, TachoNameLevel, levels->len - 1)
                         : (TachoNameLevel){ 0 };
}

static gboolean
is_same_function (const TachoNameLevel *a, const TachoNameLevel *b)
{
  return g_strcmp0 (a->function, b->function) == 0 && g_strcmp0 (a->signature, b->signature) == 0;
}

/* FALSE if its code has no symbol, or is shared and nothing tells which function was meant. It gets
 * the line of @jump_elf_addr, unless that is 0. */
static gboolean
add_callee (TachoNamer *self, TachoCallTarget target, guint64 jump_elf_addr)
{
  const char *shared = NULL;
  TachoFunctionSymbol symbol = find_sized_symbol (self, target.elf_addr, &shared);
  TachoNameLevel callee, described;

  if (symbol.name == NULL || (shared != NULL && target.symbol == NULL))
    return FALSE;
  described = find_real_level (self, jump_elf_addr != 0 ? jump_elf_addr : target.elf_addr);
  callee = jump_elf_addr != 0 ? described : (TachoNameLevel){ .declared = described.declared };
  if (shared != NULL)
    symbol = (TachoFunctionSymbol){ .name = target.symbol };
  take_symbol (self, &symbol, &callee);

  /* DWARF describes shared code as only one of its functions. */
  if (shared != NULL && !is_same_function (&callee, &described))
    callee = (TachoNameLevel){ .function = callee.function, .signature = callee.signature };
  callee.shared = shared;

  /* gcc splits a function, which then jumps to its own ".part.0". */
  if (self->callees->len > 0 &&
      is_same_function (&g_array_index (self->callees, TachoNameLevel, self->callees->len - 1),
                        &callee))
    g_array_set_size (self->callees, self->callees->len - 1);
  g_array_append_val (self->callees, callee);
  return TRUE;
}

/* Says what is called at @elf_addr, if that can differ from the next frame. The call sites of
 * shared code are those of only one of its functions, so they do not tell merged callees apart. */
static void
find_callees (TachoNamer *self, guint64 elf_addr, gboolean is_shared)
{
  TachoSymbols *table = get_best_symbols (self);
  TachoCallTarget target = tacho_dwarf_find_callee (self->dwarf, table, elf_addr + 1);
  const char *shared = NULL;
  TachoFunctionSymbol first;
  TachoTailCalls tail;
  gboolean jumps;

  if (target.elf_addr == 0)
    return;
  if (is_shared)
    target.symbol = NULL;
  first = find_sized_symbol (self, target.elf_addr, &shared);
  tail = tacho_dwarf_find_tail_calls (self->dwarf, table, target.elf_addr);
  jumps = tail.count > 0;
  if ((!jumps && shared == NULL) || !add_callee (self, target, tail.jump_elf_addr))
    return;
  for (guint i = 2; i < TACHO_MAX_CALLEES && tail.target.elf_addr != 0; i++)
    {
      is_shared |=
          g_array_index (self->callees, TachoNameLevel, self->callees->len - 1).shared != NULL;
      target = tail.target;
      if (is_shared)
        target.symbol = NULL;
      tail = tacho_dwarf_find_tail_calls (self->dwarf, table, target.elf_addr);
      if (!add_callee (self, target, tail.jump_elf_addr))
        break;
    }

  /* A call of an exported function can also pass through a stub and the dynamic linker. */
  if (jumps && !first.is_exported)
    g_array_append_vals (self->callees, &(TachoNameLevel){ .function = "" }, 1);
}

static void
name_native (TachoNamer *self, guint64 elf_addr)
{
  const char *stub = name_stub (self, elf_addr), *shared = NULL;
  TachoFunctionSymbol symbol = { 0 };
  TachoNameLevel *real;

  if (stub == NULL)
    {
      symbol = find_symbol (self, elf_addr, &shared);
      if (get_dwarf (self) != NULL)
        self->name.dwarf_fault = tacho_dwarf_names_find (self->dwarf, elf_addr, self->levels);
    }
  if (self->levels->len == 0)
    add_function (self, stub);
  real = &g_array_index (self->levels, TachoNameLevel, self->levels->len - 1);
  if (shared != NULL)
    {
      real->function = shared;
      real->signature = real->declared = NULL;
    }
  else if (symbol.name != NULL)
    take_symbol (self, &symbol, real);
  if (real->function == NULL || real->function[0] == '\0')
    g_array_set_size (self->levels, 0);
  else if (real->source != NULL)
    find_callees (self, elf_addr, shared != NULL);
}

const TachoName *
tacho_namer_lookup (TachoNamer *self, guint64 elf_addr)
{
  self->name = (TachoName){ .start_elf_addr = elf_addr };
  g_array_set_size (self->levels, 0);
  g_array_set_size (self->callees, 0);
  g_ptr_array_set_size (self->texts, 0);
  if (tacho_elf_file_get_elf (self->file) == NULL)
    {
      self->name.unknown = TACHO_UNKNOWN_BAD_FILE;
      return &self->name;
    }

  if (elf_addr == TACHO_NAME_ASK_SHARED_ID)
    {
      const char *id = keep (self, tacho_debug_get_shared_id (self->file));

      if (id != NULL)
        add_function (self, id);
    }
  else
    name_native (self, elf_addr);
  self->name.levels = (const TachoNameLevel *) self->levels->data;
  self->name.n_levels = self->levels->len;
  self->name.callees = (const TachoNameLevel *) self->callees->data;
  self->name.n_callees = self->callees->len;
  self->name.unknown = self->levels->len > 0 ? TACHO_UNKNOWN_NONE : TACHO_UNKNOWN_NO_SYMBOL;
  return &self->name;
}
