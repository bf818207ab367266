/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/names/dwarf-names.h"

#include "capture/source-stamp.h"
#include "symbolizer/names/demangle.h"
#include "symbolizer/names/dwarf-md5.h"

#include <dwarf.h>

#define MAX_REFERENCES 16 /* from a DIE to its declaration */
#define MAX_QUALIFIERS 64
#define MAX_RANGES_TRIED 16

typedef struct
{
  Dwarf_Die root;      /* the skeleton, if the unit is split */
  TachoScopes *scopes; /* NULL until an address falls in the unit */
  GHashTable *sources; /* from libdw's string to a full path */
  GPtrArray *stamps;   /* by the number of a source file; empty if the compiler gave no sums */
  TachoDwarfFault fault;
} Unit;

struct TachoDwarfNames
{
  TachoNameFlags flags;
  TachoSymbols *symbols;
  TachoDwarfFault fault; /* of the whole file */
  guint64 first_elf_addr;
  TachoDwarfSections sections;
  TachoDwarfView *view;
  TachoSplitFiles *split_files;

  /* What dwz has moved out. */
  TachoElfFile *shared_file;
  TachoDwarfSections shared_sections;
  TachoDwarfView *shared_view;

  GArray *units;
  TachoRangeIndex unit_ranges; /* clang and rustc leave .debug_aranges out or incomplete */
  GHashTable *scopes;          /* by Dwarf_CU */
  GHashTable *names;           /* by the bytes of a declaration */
  GHashTable *signatures;      /* likewise */
  GHashTable *places;          /* likewise */
  GStringChunk *texts;
};

static guint64
find_first_code_addr (TachoElfFile *file)
{
  guint64 first = G_MAXUINT64;
  TachoSection section;

  for (gsize i = 1; tacho_section_at (file, i, &section); i++)
    if (section.header.sh_flags & SHF_EXECINSTR)
      first = MIN (first, section.header.sh_addr);
  return first;
}

static void
attach_shared_file (TachoDwarfNames *self, TachoElfFile *file, const char *path,
                    const TachoDebugSearch *search)
{
  if (!tacho_section_has_bytes (file, ".gnu_debugaltlink"))
    return;
  self->shared_file = tacho_debug_find_shared (search, file, path);
  if (self->shared_file != NULL)
    {
      tacho_dwarf_sections_load (&self->shared_sections, self->shared_file, "", 1);
      self->shared_view =
          tacho_dwarf_view_new (&self->shared_sections, self->shared_sections.parts);
    }
  if (self->shared_view != NULL)
    dwarf_setalt (tacho_dwarf_view_get (self->view), tacho_dwarf_view_get (self->shared_view));
  if (self->shared_view == NULL || self->shared_sections.damaged)
    self->fault = TACHO_DWARF_NO_SHARED_FILE;
}

/* Returns FALSE if some of them cannot be read. */
static gboolean
index_units (TachoDwarfNames *self)
{
  gboolean sound = TRUE;
  Dwarf_CU *cu = NULL;
  Unit unit = { 0 };
  int status;

  /* Asking for the last argument would make libdw open split files. */
  while ((status = dwarf_get_units (tacho_dwarf_view_get (self->view), cu, &cu, NULL, NULL,
                                    &unit.root, NULL)) == 0)
    {
      gsize count = self->unit_ranges.count;

      sound &= unit.root.addr != NULL && dwarf_tag (&unit.root) != DW_TAG_invalid &&
               tacho_die_add_ranges (&unit.root, self->first_elf_addr, &self->unit_ranges,
                                     self->units->len);
      if (self->unit_ranges.count > count)
        g_array_append_val (self->units, unit);
    }
  tacho_range_index_sort (&self->unit_ranges);
  return sound && status > 0 && cu != NULL;
}

static void
clear_unit (gpointer data)
{
  g_clear_pointer (&((Unit *) data)->sources, g_hash_table_unref);
  g_clear_pointer (&((Unit *) data)->stamps, g_ptr_array_unref);
}

TachoDwarfNames *
tacho_dwarf_names_new (TachoElfFile *file, const char *path, const TachoDebugSearch *search,
                       TachoSymbols *symbols, TachoNameFlags flags)
{
  TachoDwarfNames *self = g_new0 (TachoDwarfNames, 1);

  self->flags = flags;
  self->symbols = symbols;
  self->first_elf_addr = find_first_code_addr (file);
  self->units = g_array_new (FALSE, FALSE, sizeof (Unit));
  g_array_set_clear_func (self->units, clear_unit);
  self->scopes = g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) tacho_scopes_free);
  self->names = g_hash_table_new_full (NULL, NULL, NULL, g_free);
  self->signatures = g_hash_table_new (NULL, NULL);
  self->places = g_hash_table_new (NULL, NULL);
  self->texts = g_string_chunk_new (4096);
  self->split_files = tacho_split_files_new (search, &self->sections);

  tacho_dwarf_sections_load (&self->sections, file, "", 1);
  self->view = tacho_dwarf_view_new (&self->sections, self->sections.parts);
  if (self->view != NULL)
    attach_shared_file (self, file, path, search);
  if (self->view == NULL || !index_units (self) || self->sections.damaged)
    self->fault = TACHO_DWARF_UNREADABLE;
  return self;
}

void
tacho_dwarf_names_free (TachoDwarfNames *self)
{
  g_hash_table_unref (self->names);
  g_hash_table_unref (self->signatures);
  g_hash_table_unref (self->places);
  g_string_chunk_free (self->texts);
  g_hash_table_unref (self->scopes);
  g_array_unref (self->units);
  tacho_range_index_clear (&self->unit_ranges);
  tacho_split_files_free (self->split_files);
  tacho_dwarf_view_free (self->view);
  tacho_dwarf_view_free (self->shared_view);
  tacho_dwarf_sections_clear (&self->sections);
  tacho_dwarf_sections_clear (&self->shared_sections);
  tacho_elf_file_free (self->shared_file);
  g_free (self);
}

static TachoScopes *
get_scopes (TachoDwarfNames *self, Dwarf_Die *root, const TachoSplitUnit *split)
{
  TachoScopes *scopes = g_hash_table_lookup (self->scopes, root->cu);

  if (scopes == NULL)
    {
      scopes = tacho_scopes_new (root, split, self->first_elf_addr);
      g_hash_table_insert (self->scopes, root->cu, scopes);
    }
  return scopes;
}

static GPtrArray *
list_stamps (TachoDwarfNames *self, Dwarf_Die *root)
{
  static const guint8 unknown[TACHO_MD5_SIZE];
  GPtrArray *stamps = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (GPtrArray) md5s = NULL;
  Dwarf_Attribute attribute;
  Dwarf_Word offset;

  if (dwarf_formudata (dwarf_attr (root, DW_AT_stmt_list, &attribute), &offset) != 0)
    return stamps;
  md5s = tacho_dwarf_list_md5s (self->sections.parts[TACHO_DWARF_LINE], offset);

  /* GNU as writes zeroes for a file whose sum it was not told. */
  for (guint i = 0; i < md5s->len; i++)
    g_ptr_array_add (stamps, memcmp (md5s->pdata[i], unknown, sizeof unknown) != 0
                                 ? tacho_stamp_new_for_md5 (md5s->pdata[i])
                                 : NULL);
  return stamps;
}

static TachoDwarfFault
find_fault (Unit *unit, const TachoSplitUnit *split)
{
  Dwarf_Lines *lines;
  size_t n_lines;

  if (tacho_scopes_are_damaged (unit->scopes) ||
      (dwarf_hasattr (&unit->root, DW_AT_stmt_list) &&
       dwarf_getsrclines (&unit->root, &lines, &n_lines) != 0))
    return TACHO_DWARF_UNREADABLE;
  if (split == NULL && (dwarf_hasattr (&unit->root, DW_AT_dwo_name) ||
                        dwarf_hasattr (&unit->root, DW_AT_GNU_dwo_name)))
    return TACHO_DWARF_NO_SPLIT_FILE;
  return TACHO_DWARF_SOUND;
}

/* Every unit that had a copy of an inline function may claim the one that was kept: the first's. */
static Unit *
find_unit (TachoDwarfNames *self, guint64 elf_addr)
{
  const TachoRange *range = tacho_range_index_find (&self->unit_ranges, elf_addr, NULL), *earlier;
  Unit *unit;

  if (range == NULL)
    return NULL;
  while ((earlier = tacho_range_index_find (&self->unit_ranges, elf_addr, range)) != NULL &&
         earlier->start == range->start)
    range = earlier;

  unit = &g_array_index (self->units, Unit, range->value);
  if (unit->scopes == NULL)
    {
      Dwarf_Die root = unit->root;
      TachoSplitUnit *split = tacho_split_files_open_unit (self->split_files, &unit->root, &root);

      unit->scopes = get_scopes (self, &root, split);
      unit->sources = g_hash_table_new_full (NULL, NULL, NULL, g_free);
      unit->stamps = list_stamps (self, &unit->root);
      unit->fault = find_fault (unit, split);
    }
  return unit;
}

static gboolean
follow (Dwarf_Die *die, guint reference)
{
  Dwarf_Attribute attribute;
  Dwarf_Die target;

  if (dwarf_formref_die (dwarf_attr (die, reference, &attribute), &target) == NULL)
    return FALSE;
  *die = target;
  return TRUE;
}

static const char *
get_string (Dwarf_Die *die, guint name)
{
  Dwarf_Attribute attribute;

  return dwarf_formstring (dwarf_attr_integrate (die, name, &attribute));
}

static const char *get_name (TachoDwarfNames *self, Dwarf_Die die, guint depth);

/* gcc gives no mangled name to what is static, local, or in an anonymous namespace. */
static char *
qualify_name (TachoDwarfNames *self, Dwarf_Die die, guint depth)
{
  const char *name = get_string (&die, DW_AT_name), *outer = NULL;
  int tag = dwarf_tag (&die);
  Dwarf_Die root, parent;

  if (name == NULL && (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine))
    return NULL;
  if (name == NULL)
    name = tag == DW_TAG_namespace ? "(anonymous namespace)" : "{unnamed type}";

  for (guint i = 0; i < MAX_REFERENCES; i++)
    if (!follow (&die, DW_AT_abstract_origin) && !follow (&die, DW_AT_specification))
      break;
  if (depth < MAX_QUALIFIERS && dwarf_diecu (&die, &root, NULL, NULL) != NULL &&
      tacho_scopes_get_parent (get_scopes (self, &root, NULL), &die, &parent))
    outer = get_name (self, parent, depth + 1);
  if (outer == NULL || strlen (outer) + strlen (name) >= TACHO_MAX_NAME_LENGTH)
    return g_strdup (name);
  if (g_str_has_prefix (name, "operator()") && g_str_has_suffix (outer, "{unnamed type}"))
    return g_strdup_printf ("%.*s{lambda}::%s", (int) (strlen (outer) - strlen ("{unnamed type}")),
                            outer, name);
  return g_strconcat (outer, "::", name, NULL);
}

/* Zig's symbol for "walk" is "app.Tree.walk", and its DWARF does not nest the parts. */
static gboolean
is_dotted_name (const char *symbol, const char *name)
{
  return name != NULL && strlen (symbol) > strlen (name) && g_str_has_suffix (symbol, name) &&
         symbol[strlen (symbol) - strlen (name) - 1] == '.';
}

/* NULL if it has none. */
static const char *
get_name (TachoDwarfNames *self, Dwarf_Die die, guint depth)
{
  g_auto (TachoSpelling) spelling = { 0 };
  const char *symbol;
  char *name;

  if (dwarf_tag (&die) == DW_TAG_inlined_subroutine && !follow (&die, DW_AT_abstract_origin))
    return NULL;
  if ((name = g_hash_table_lookup (self->names, die.addr)) != NULL)
    return name;

  symbol = get_string (&die, DW_AT_linkage_name);
  if (symbol == NULL)
    symbol = get_string (&die, DW_AT_MIPS_linkage_name);
  if (symbol == NULL && dwarf_tag (&die) == DW_TAG_subprogram)
    symbol = get_string (&die, DW_AT_name);
  if (symbol != NULL)
    spelling = tacho_demangle (symbol, self->symbols, self->flags & TACHO_NAME_SIGNATURES);
  if (spelling.signature != NULL)
    g_hash_table_insert (self->signatures, die.addr,
                         g_string_chunk_insert_const (self->texts, spelling.signature));
  if (spelling.is_decoded)
    name = g_steal_pointer (&spelling.name);
  else if (symbol != NULL && is_dotted_name (symbol, get_string (&die, DW_AT_name)))
    name = g_strdup (symbol);
  else
    name = qualify_name (self, die, depth);

  /* Damaged references can lead in a circle, which has stored a name by now. */
  if (g_hash_table_lookup (self->names, die.addr) == NULL)
    g_hash_table_insert (self->names, die.addr, name);
  else
    g_free (name);
  return g_hash_table_lookup (self->names, die.addr);
}

/* libdw puts the folder of the compilation before a file that lies right in it, but no other. */
static const char *
get_source (Unit *unit, const char *path)
{
  const char *folder;
  char *full;

  if (path == NULL || g_path_is_absolute (path))
    return path;
  if ((full = g_hash_table_lookup (unit->sources, path)) != NULL)
    return full;
  folder = get_string (&unit->root, DW_AT_comp_dir);
  if (folder == NULL || (g_str_has_prefix (path, folder) && path[strlen (folder)] == '/'))
    full = g_strdup (path);
  else
    full = g_build_filename (folder, g_str_has_prefix (path, "./") ? path + 2 : path, NULL);
  g_hash_table_insert (unit->sources, (gpointer) path, full);
  return full;
}

static TachoNameLevel
find_file (Unit *unit, Dwarf_Files *files, gsize number)
{
  return (TachoNameLevel){
    .source = get_source (unit, dwarf_filesrc (files, number, NULL, NULL)),
    .stamp = number < unit->stamps->len ? unit->stamps->pdata[number] : NULL,
  };
}

static TachoNameLevel
find_line (Unit *unit, guint64 elf_addr)
{
  Dwarf_Line *row = dwarf_getsrc_die (&unit->root, elf_addr);
  TachoNameLevel level = { 0 };
  Dwarf_Files *files;
  size_t number;
  int line = 0;

  if (row == NULL || dwarf_lineno (row, &line) != 0)
    return level;
  if (dwarf_line_file (row, &files, &number) == 0)
    level = find_file (unit, files, number);
  level.line = (guint32) line;
  return level;
}

static TachoNameLevel
find_call_site (Unit *unit, Dwarf_Die *call)
{
  TachoNameLevel site = { 0 };
  Dwarf_Attribute attribute;
  Dwarf_Files *files;
  Dwarf_Word value;

  if (dwarf_formudata (dwarf_attr (call, DW_AT_call_file, &attribute), &value) == 0 &&
      dwarf_getsrcfiles (&unit->root, &files, NULL) == 0)
    site = find_file (unit, files, value);
  if (dwarf_formudata (dwarf_attr (call, DW_AT_call_line, &attribute), &value) == 0)
    site.line = (guint32) value;
  return site;
}

/* The last two parts of a path do not depend on where the program was built, nor on the way by
 * which a header was found. */
static const char *
spell_place (TachoDwarfNames *self, const char *source, guint32 line)
{
  g_autofree char *path = NULL;
  g_autofree char *place = NULL;
  const char *tail;

  if (source == NULL)
    return NULL;
  path = g_canonicalize_filename (source, "/");
  tail = strrchr (path, '/');
  while (tail > path && tail[-1] != '/')
    tail--;
  place = line != 0 ? g_strdup_printf ("%s:%u", tail, line) : g_strdup (tail);
  return g_string_chunk_insert_const (self->texts, place);
}

/* The line at @elf_addr in the inlined @call, or in the real function if that is NULL. */
static TachoNameLevel
find_line_in (Unit *unit, guint64 elf_addr, const Dwarf_Die *call)
{
  TachoNameLevel level = find_line (unit, elf_addr);
  Dwarf_Die scope;
  gboolean has_scope = tacho_scopes_find (unit->scopes, elf_addr, &scope);

  while (has_scope && dwarf_tag (&scope) == DW_TAG_inlined_subroutine &&
         (call == NULL || scope.addr != call->addr))
    {
      level = find_call_site (unit, &scope);
      has_scope = tacho_scopes_get_parent (unit->scopes, &scope, &scope);
    }
  return level;
}

/* With only line tables, LLVM does not say where a function is declared. Its code tells the file.
 * The line differs from one inlined copy to the next, so it is only for a function with no name. */
static const char *
guess_place (TachoDwarfNames *self, Unit *unit, Dwarf_Die *call, const char *name)
{
  TachoNameLevel first = { 0 };
  Dwarf_Addr base, start, end;
  ptrdiff_t at = 0;

  for (guint i = 0; i < MAX_RANGES_TRIED && (at = dwarf_ranges (call, at, &base, &start, &end)) > 0;
       i++)
    {
      TachoNameLevel level = find_line_in (unit, start, call);

      if (level.line != 0 && (first.line == 0 || level.line < first.line))
        first = level;
    }
  return spell_place (self, first.source, name[0] == '{' ? first.line : 0);
}

/* dwarf_decl_file in libdw 0.188 takes the file number 0 for none, but in DWARF 5 that is the
 * unit's own. */
static const char *
find_declared (TachoDwarfNames *self, Unit *unit, Dwarf_Die *die)
{
  Dwarf_Attribute attribute;
  Dwarf_Die root;
  Dwarf_Files *files;
  Dwarf_Word number;
  const char *source, *folder;
  g_autofree char *path = NULL;
  int line = 0;

  if (dwarf_decl_line (die, &line) != 0 ||
      dwarf_formudata (dwarf_attr_integrate (die, DW_AT_decl_file, &attribute), &number) != 0 ||
      dwarf_cu_die (attribute.cu, &root, NULL, NULL, NULL, NULL, NULL, NULL) == NULL)
    return NULL;

  /* The files of a split unit are listed with its skeleton. */
  if (!dwarf_hasattr (&root, DW_AT_stmt_list))
    root = unit->root;
  if (dwarf_getsrcfiles (&root, &files, NULL) != 0 ||
      (source = dwarf_filesrc (files, number, NULL, NULL)) == NULL)
    return NULL;
  if (!g_path_is_absolute (source) && (folder = get_string (&root, DW_AT_comp_dir)) != NULL &&
      !g_str_has_prefix (source, folder))
    source = path = g_build_filename (folder, source, NULL);
  return spell_place (self, source, (guint32) line);
}

/* Sets the function of @level, and what tells that from its namesakes. */
static void
describe_scope (TachoDwarfNames *self, Unit *unit, Dwarf_Die scope, TachoNameLevel *level)
{
  Dwarf_Die die = scope;
  gboolean is_inlined = dwarf_tag (&die) == DW_TAG_inlined_subroutine;

  level->function = get_name (self, scope, 0);
  if (level->function == NULL || (is_inlined && !follow (&die, DW_AT_abstract_origin)))
    return;
  if (!g_hash_table_contains (self->places, die.addr))
    {
      const char *place = find_declared (self, unit, &die);

      if (place == NULL && is_inlined)
        place = guess_place (self, unit, &scope, level->function);
      g_hash_table_insert (self->places, die.addr, (gpointer) place);
    }
  level->signature = g_hash_table_lookup (self->signatures, die.addr);
  level->declared = g_hash_table_lookup (self->places, die.addr);
}

const char *
tacho_dwarf_names_get_place (TachoDwarfNames *self, guint64 start_elf_addr, gboolean with_line)
{
  Unit *unit = find_unit (self, start_elf_addr);
  TachoNameLevel level;

  if (unit == NULL)
    return NULL;
  level = find_line_in (unit, start_elf_addr, NULL);
  return spell_place (self, level.source, with_line ? level.line : 0);
}

const TachoScopes *
tacho_dwarf_names_get_scopes (TachoDwarfNames *self, guint64 elf_addr)
{
  Unit *unit = find_unit (self, elf_addr);

  return unit != NULL ? unit->scopes : NULL;
}

TachoDwarfFault
tacho_dwarf_names_find (TachoDwarfNames *self, guint64 elf_addr, GArray *levels)
{
  Unit *unit = find_unit (self, elf_addr);
  TachoNameLevel level;
  gboolean has_scope;
  Dwarf_Die scope;

  if (unit == NULL)
    return self->fault;
  level = find_line (unit, elf_addr);
  has_scope = tacho_scopes_find (unit->scopes, elf_addr, &scope);
  while (has_scope && dwarf_tag (&scope) == DW_TAG_inlined_subroutine)
    {
      describe_scope (self, unit, scope, &level);
      if (level.function != NULL && level.function[0] != '\0' &&
          levels->len < TACHO_MAX_INLINE_DEPTH - 1)
        g_array_append_val (levels, level);
      level = find_call_site (unit, &scope);
      has_scope = tacho_scopes_get_parent (unit->scopes, &scope, &scope);
    }
  if (has_scope)
    describe_scope (self, unit, scope, &level);
  g_array_append_val (levels, level);
  return self->fault != TACHO_DWARF_SOUND ? self->fault : unit->fault;
}
