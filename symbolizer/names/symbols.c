/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/names/symbols.h"

#include "base/map.h"
#include "symbolizer/arch/plt.h"
#include "symbolizer/elf/range-index.h"

#define MAX_SYMBOLS (1u << 24) /* in one table */
#define MAX_LOCAL_LABELS 1024
#define MAX_ALIASES 4096       /* compared for one address */
#define DYNAMIC_BIT (1u << 31) /* in a range's value, beside the symbol's index */
#define VERSION_HIDDEN 0x8000
#define SEVERAL G_MAXUINT32
#define MAX_HASHED_LENGTH 4096

typedef struct
{
  TachoCursor entries;
  TachoCursor strings;
  TachoCursor versions;
} Table;

typedef struct
{
  const char *name; /* NULL if it has none */
  GElf_Sym entry;
  gboolean is_old_version;
  guint32 value;
} Symbol;

struct TachoSymbols
{
  TachoElfFile *file;
  guint word_size;
  Table full;
  Table dynamic;
  TachoRangeIndex index;
  gboolean has_locals;
  GArray *units;        /* the indices in .symtab of the entries for source files */
  GHashTable *mentions; /* from a prefix to whether it occurs */

  /* From a name's hash to one more than its place in @index, for plain names and for C++'s. Each is
   * made on demand. */
  TachoMap by_name[2];
  gboolean has_names[2];
};

static Symbol
get_symbol (const TachoSymbols *self, guint32 value)
{
  const Table *table = value & DYNAMIC_BIT ? &self->dynamic : &self->full;
  guint64 index = value & ~DYNAMIC_BIT;
  TachoCursor entry =
      tacho_cursor_from (table->entries, index * tacho_elf_get_symbol_size (self->word_size));
  TachoCursor version = tacho_cursor_from (table->versions, index * 2);
  Symbol symbol = { .entry = tacho_elf_read_symbol (&entry, self->word_size), .value = value };
  TachoCursor string = tacho_cursor_from (table->strings, symbol.entry.st_name);
  const char *name = tacho_cursor_string (&string);
  const char *at = strchr (name, '@');

  symbol.name = name[0] != '\0' && !entry.failed ? name : NULL;
  symbol.is_old_version =
      (tacho_cursor_u16 (&version) & VERSION_HIDDEN) || (at != NULL && at[1] != '@');
  return symbol;
}

static gboolean
find_code_section (TachoSymbols *self, guint index, TachoSection *section)
{
  return index < SHN_LORESERVE && tacho_section_at (self->file, index, section) &&
         (section->header.sh_flags & SHF_EXECINSTR);
}

/* Assembly without .type gives symbols no type, but so do the markers of linkers and plugins. */
static gboolean
is_untyped_code (TachoSymbols *self, guint32 value)
{
  Symbol symbol = get_symbol (self, value);
  TachoSection section;

  return symbol.name != NULL && symbol.name[0] != '.' && symbol.name[0] != '$' &&
         !g_str_has_prefix (symbol.name, "__start_") &&
         find_code_section (self, symbol.entry.st_shndx, &section);
}

static void
index_table (TachoSymbols *self, TachoCursor entries, guint32 table_bit)
{
  for (guint32 i = 0; i < MAX_SYMBOLS; i++)
    {
      GElf_Sym entry = tacho_elf_read_symbol (&entries, self->word_size);
      guint type = GELF_ST_TYPE (entry.st_info);

      if (entries.failed)
        break;
      if (type == STT_FILE && table_bit == 0)
        g_array_append_val (self->units, i);
      if (entry.st_shndx == SHN_UNDEF)
        continue;
      if (type == STT_FUNC || type == STT_GNU_IFUNC ||
          (type == STT_NOTYPE && is_untyped_code (self, i | table_bit)))
        {
          tacho_range_index_add (&self->index, entry.st_value, entry.st_size, i | table_bit);

          self->has_locals |= GELF_ST_BIND (entry.st_info) == STB_LOCAL;
        }
    }
}

/* The number of dynamic symbols is stated nowhere, but the last hash chain ends at the last. */
static guint64
count_gnu_hash_symbols (TachoCursor hash, guint word_size)
{
  guint32 n_buckets = tacho_cursor_u32 (&hash);
  guint32 first = tacho_cursor_u32 (&hash);
  guint64 filter_size = (guint64) tacho_cursor_u32 (&hash) * word_size;
  guint64 last = 0;

  tacho_cursor_take (&hash, 4 + filter_size);
  for (guint32 i = 0; i < n_buckets && !hash.failed; i++)
    {
      guint32 start = tacho_cursor_u32 (&hash);

      last = MAX (last, start);
    }
  if (last < first)
    return 0;
  tacho_cursor_take (&hash, (last - first) * 4);
  while (!hash.failed && !(tacho_cursor_u32 (&hash) & 1))
    last++;
  return hash.failed ? 0 : last + 1;
}

/* For a file that has lost its section headers. */
static void
find_dynamic_table_by_segment (TachoSymbols *self)
{
  Elf *elf = tacho_elf_file_get_elf (self->file);
  TachoCursor tags = tacho_cursor (NULL, 0);
  guint64 count = 0, tag;
  GElf_Phdr header;

  for (int i = 0; i < PN_XNUM && gelf_getphdr (elf, i, &header) != NULL; i++)
    if (header.p_type == PT_DYNAMIC)
      tags = tacho_elf_cursor_at (self->file, header.p_vaddr);

  while ((tag = tacho_cursor_word (&tags, self->word_size)) != DT_NULL)
    {
      TachoCursor target =
          tacho_elf_cursor_at (self->file, tacho_cursor_word (&tags, self->word_size));

      if (tag == DT_SYMTAB)
        self->dynamic.entries = target;
      else if (tag == DT_STRTAB)
        self->dynamic.strings = target;
      else if (tag == DT_VERSYM)
        self->dynamic.versions = target;
      else if (tag == DT_GNU_HASH)
        count = count_gnu_hash_symbols (target, self->word_size);
      else if (tag == DT_HASH && tacho_cursor_take (&target, 4) != NULL)
        count = tacho_cursor_u32 (&target);
    }
  self->dynamic.entries = tacho_cursor (self->dynamic.entries.at,
                                        MIN (count * tacho_elf_get_symbol_size (self->word_size),
                                             tacho_cursor_left (&self->dynamic.entries)));
}

TachoSymbols *
tacho_symbols_new (TachoElfFile *file)
{
  TachoSymbols *self = g_new0 (TachoSymbols, 1);
  TachoCursor empty = tacho_cursor (NULL, 0);
  TachoSection section, strings;
  gsize i;

  self->file = file;
  self->units = g_array_new (FALSE, FALSE, sizeof (guint32));
  self->mentions = g_hash_table_new (g_str_hash, g_str_equal);
  self->word_size = tacho_elf_get_word_size (file);
  self->full = self->dynamic = (Table){ empty, empty, empty };
  for (i = 1; tacho_section_at (file, i, &section); i++)
    if (section.header.sh_type == SHT_SYMTAB || section.header.sh_type == SHT_DYNSYM)
      {
        Table *table = section.header.sh_type == SHT_SYMTAB ? &self->full : &self->dynamic;

        tacho_section_at (file, section.header.sh_link, &strings);
        table->entries = section.bytes;
        table->strings = strings.bytes;
      }
    else if (section.header.sh_type == SHT_GNU_versym)
      self->dynamic.versions = section.bytes;
  if (i == 1)
    find_dynamic_table_by_segment (self);

  index_table (self, self->full.entries, 0);
  index_table (self, self->dynamic.entries, DYNAMIC_BIT);
  tacho_range_index_sort (&self->index);
  return self;
}

void
tacho_symbols_free (TachoSymbols *self)
{
  tacho_range_index_clear (&self->index);
  tacho_map_clear (&self->by_name[FALSE]);
  tacho_map_clear (&self->by_name[TRUE]);
  g_array_unref (self->units);
  g_hash_table_unref (self->mentions);
  g_free (self);
}

/* Lower is better known: `free` beats `cfree@GLIBC_2.2.5`, `__libc_free` and `__GI___libc_free`. */
static guint64
rank_symbol (const Symbol *symbol)
{
  const char *name = symbol->name;
  guint64 rank = GELF_ST_TYPE (symbol->entry.st_info) == STT_NOTYPE;

  /* The vdso's other name for a function is that of the C library's wrapper. */
  rank = rank << 1 | !g_str_has_prefix (name, "__vdso_");
  rank = rank << 1 | g_str_has_prefix (name, "__GI_");
  rank = rank << 1 | (GELF_ST_BIND (symbol->entry.st_info) == STB_LOCAL);
  rank = rank << 1 | (guint) symbol->is_old_version;
  rank = rank << 8 | MIN (strspn (name, "_"), 255);
  return rank << 32 | MIN (strcspn (name, "@"), G_MAXUINT32);
}

static int
compare_symbols (gconstpointer left, gconstpointer right)
{
  const Symbol *a = left, *b = right;
  guint64 x = rank_symbol (a), y = rank_symbol (b);

  return x != y ? (x > y) - (x < y) : strcmp (a->name, b->name);
}

static void
keep_better (Symbol *best, const Symbol *other)
{
  if (other->name != NULL && (best->name == NULL || compare_symbols (other, best) < 0))
    *best = *other;
}

/* The local symbols of a source file follow its entry. Linkers make hidden functions local too, and
 * GNU ld puts those after an entry without a name. */
static const char *
find_unit (const TachoSymbols *self, const Symbol *symbol)
{
  const guint32 *units = (const guint32 *) (void *) self->units->data;
  guint above = 0;

  if (GELF_ST_BIND (symbol->entry.st_info) != STB_LOCAL || (symbol->value & DYNAMIC_BIT) ||
      GELF_ST_VISIBILITY (symbol->entry.st_other) != STV_DEFAULT)
    return NULL;
  for (guint high = self->units->len; above < high;)
    {
      guint middle = above + (high - above) / 2;

      if (units[middle] < symbol->value)
        above = middle + 1;
      else
        high = middle;
    }
  return above > 0 ? get_symbol (self, units[above - 1]).name : NULL;
}

static TachoFunctionSymbol
describe (const TachoSymbols *self, const Symbol *symbol)
{
  return (TachoFunctionSymbol){
    .name = symbol->name,
    .unit = find_unit (self, symbol),
    .start_elf_addr = symbol->entry.st_value,
    .is_secondary = symbol->is_old_version || GELF_ST_BIND (symbol->entry.st_info) == STB_WEAK ||
                    GELF_ST_TYPE (symbol->entry.st_info) != STT_FUNC,
  };
}

/* Of the symbols that cover @elf_addr, those that start nearest. */
static GArray *
list_nearest (TachoSymbols *self, guint64 elf_addr)
{
  const TachoRange *nearest = tacho_range_index_find (&self->index, elf_addr, NULL);
  const TachoRange *range = nearest;
  GArray *symbols = g_array_new (FALSE, FALSE, sizeof (Symbol));

  for (guint i = 0; i < MAX_ALIASES && range != NULL && range->start == nearest->start; i++)
    {
      Symbol symbol = get_symbol (self, range->value);

      if (symbol.name != NULL)
        g_array_append_val (symbols, symbol);
      range = tacho_range_index_find (&self->index, elf_addr, range);
    }
  return symbols;
}

TachoFunctionSymbol
tacho_symbols_find (TachoSymbols *self, guint64 elf_addr)
{
  g_autoptr (GArray) symbols = list_nearest (self, elf_addr);
  gboolean is_exported = FALSE;
  TachoFunctionSymbol found;
  Symbol best = { 0 };

  for (guint i = 0; i < symbols->len; i++)
    {
      keep_better (&best, &g_array_index (symbols, Symbol, i));
      is_exported |= (g_array_index (symbols, Symbol, i).value & DYNAMIC_BIT) != 0;
    }
  found = describe (self, &best);
  found.has_aliases = symbols->len > 1;
  found.is_exported = is_exported;
  return found;
}

GArray *
tacho_symbols_list_aliases (TachoSymbols *self, guint64 elf_addr)
{
  g_autoptr (GArray) symbols = list_nearest (self, elf_addr);
  GArray *aliases = g_array_new (FALSE, FALSE, sizeof (TachoFunctionSymbol));

  g_array_sort (symbols, compare_symbols);
  for (guint i = 0; i < symbols->len; i++)
    {
      TachoFunctionSymbol alias = describe (self, &g_array_index (symbols, Symbol, i));

      g_array_append_val (aliases, alias);
    }
  return aliases;
}

/* nasm keeps a local label as a symbol, "quantize.loop". Given one more than a symbol's place in
 * the index, this returns the same for the last symbol at its function's start. */
static gsize
pass_local_labels (const TachoSymbols *self, gsize count)
{
  Symbol label = get_symbol (self, self->index.ranges[count - 1].value);
  const char *dot = label.name != NULL ? strchr (label.name, '.') : NULL;

  if (dot == NULL || GELF_ST_TYPE (label.entry.st_info) != STT_NOTYPE)
    return count;
  for (gsize i = count, end = count, length = (gsize) (dot - label.name);
       i-- > 0 && count - i < MAX_LOCAL_LABELS;)
    {
      const char *name = get_symbol (self, self->index.ranges[i].value).name;

      if (self->index.ranges[i].start != self->index.ranges[end - 1].start)
        end = i + 1;
      if (name != NULL && strncmp (name, label.name, length) == 0 && name[length] == '\0')
        return end;
    }
  return count;
}

const char *
tacho_symbols_find_unsized (TachoSymbols *self, guint64 elf_addr, guint64 *start_elf_addr)
{
  gsize count = tacho_range_index_count_to (&self->index, elf_addr);
  TachoSection section;
  Symbol best = { 0 };

  if (!self->has_locals || count == 0)
    return NULL;
  count = pass_local_labels (self, count);
  *start_elf_addr = self->index.ranges[count - 1].start;
  for (gsize i = count; i-- > 0 && self->index.ranges[i].start == *start_elf_addr;)
    {
      Symbol symbol = get_symbol (self, self->index.ranges[i].value);

      if (symbol.entry.st_size != 0 || count - i > MAX_ALIASES)
        return NULL;
      if (find_code_section (self, symbol.entry.st_shndx, &section) &&
          elf_addr - section.header.sh_addr < section.header.sh_size)
        keep_better (&best, &symbol);
    }
  return best.name;
}

const char *
tacho_symbols_get_dynamic (TachoSymbols *self, guint32 index)
{
  return index < MAX_SYMBOLS ? get_symbol (self, index | DYNAMIC_BIT).name : NULL;
}

const char *
tacho_symbols_find_jump_to (TachoSymbols *self, guint64 elf_addr)
{
  Symbol best = { 0 };

  for (gsize i = 0; i < self->index.count; i++)
    {
      const TachoRange *range = &self->index.ranges[i];
      Symbol symbol = get_symbol (self, range->value);

      if (tacho_stub_jumps_to (self->file, range->start, elf_addr))
        keep_better (&best, &symbol);
    }
  return best.name;
}

static guint64
hash_name (const char *name)
{
  guint64 hash = 0;

  for (gsize i = 0; i < MAX_HASHED_LENGTH && name[i] != '\0' && name[i] != '@'; i++)
    hash = (hash ^ (guchar) name[i]) * G_GUINT64_CONSTANT (0x100000001b3);
  return hash;
}

/* Without reading the whole name, which in C++ is most of the file's table. */
static gboolean
starts_mangled (const TachoSymbols *self, guint32 value)
{
  const Table *table = value & DYNAMIC_BIT ? &self->dynamic : &self->full;
  TachoCursor entry = tacho_cursor_from (
      table->entries, (value & ~DYNAMIC_BIT) * tacho_elf_get_symbol_size (self->word_size));
  TachoCursor name = tacho_cursor_from (table->strings, tacho_cursor_u32 (&entry));

  return tacho_cursor_u16 (&name) == ('_' | 'Z' << 8);
}

/* One more than the place of the function in the index, 0, or SEVERAL. */
static guint32
find_name (TachoSymbols *self, const char *name)
{
  gboolean is_mangled = g_str_has_prefix (name, "_Z");
  TachoMap *by_name = &self->by_name[is_mangled];

  for (guint32 i = 0; i < self->index.count && !self->has_names[is_mangled]; i++)
    if (starts_mangled (self, self->index.ranges[i].value) == is_mangled)
      {
        Symbol symbol = get_symbol (self, self->index.ranges[i].value);
        guint64 key = hash_name (symbol.name != NULL ? symbol.name : "");
        guint32 known = tacho_map_get (by_name, key);

        if (known == 0)
          tacho_map_set (by_name, key, i + 1);
        else if (known != SEVERAL && self->index.ranges[known - 1].start != symbol.entry.st_value)
          tacho_map_set (by_name, key, SEVERAL);
      }
  self->has_names[is_mangled] = TRUE;
  return tacho_map_get (by_name, hash_name (name));
}

guint64
tacho_symbols_find_address (TachoSymbols *self, const char *name)
{
  guint32 found = find_name (self, name);
  Symbol symbol;

  if (found == 0 || found == SEVERAL)
    return 0;
  symbol = get_symbol (self, self->index.ranges[found - 1].value);
  return GELF_ST_TYPE (symbol.entry.st_info) == STT_FUNC && symbol.name != NULL &&
                 g_str_has_prefix (symbol.name, name)
             ? symbol.entry.st_value
             : 0;
}

gboolean
tacho_symbols_have_several (TachoSymbols *self, const char *name)
{
  return self->has_locals && self->units->len > 0 && find_name (self, name) == SEVERAL;
}

/* MiniDebugInfo has no entry for a source file, and leaves out the functions that are exported. */
gboolean
tacho_symbols_may_have (TachoSymbols *self, const char *name)
{
  return self->units->len == 0 || find_name (self, name) != 0;
}

static gboolean
table_mentions (const TachoSymbols *self, const Table *table, guint32 table_bit, const char *prefix)
{
  guint64 count =
      MIN (tacho_cursor_left (&table->entries) / tacho_elf_get_symbol_size (self->word_size),
           MAX_SYMBOLS);

  /* Nearly always the strings alone say no. */
  if (count == 0 || tacho_cursor_left (&table->strings) == 0 ||
      memmem (table->strings.at, tacho_cursor_left (&table->strings), prefix, strlen (prefix)) ==
          NULL)
    return FALSE;
  for (guint32 i = 0; i < count; i++)
    {
      const char *name = get_symbol (self, i | table_bit).name;

      if (name != NULL && g_str_has_prefix (name, prefix))
        return TRUE;
    }
  return FALSE;
}

gboolean
tacho_symbols_mention (TachoSymbols *self, const char *prefix)
{
  gpointer answer;

  if (!g_hash_table_lookup_extended (self->mentions, prefix, NULL, &answer))
    {
      answer = GINT_TO_POINTER (table_mentions (self, &self->dynamic, DYNAMIC_BIT, prefix) ||
                                table_mentions (self, &self->full, 0, prefix));
      g_hash_table_insert (self->mentions, (gpointer) prefix, answer);
    }
  return answer != NULL;
}
