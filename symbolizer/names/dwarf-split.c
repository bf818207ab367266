/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Handles DWARF 5 and GNU's extension to DWARF 4. */
#include "symbolizer/names/dwarf-split.h"

#include <dwarf.h>

#define MAX_UNITS_IN_PACKAGE (1 << 20)
#define RNGLISTS_HEADER_SIZE(offset_size) ((offset_size) == 8 ? 20 : 12)

struct TachoSplitUnit
{
  guint64 id;
  Dwarf_Half version;
  guint8 address_size;
  guint8 offset_size;
  Dwarf_Addr base_elf_addr;
  TachoCursor addresses; /* these two stay with the skeleton */
  TachoCursor old_ranges;

  TachoElfFile *file; /* NULL when the unit is in the package */
  TachoDwarfSections sections;
  TachoCursor parts[TACHO_DWARF_N_PARTS];
  TachoDwarfView *view;
  Dwarf_Die root;
};

struct TachoSplitFiles
{
  const TachoDebugSearch *search;
  const TachoDwarfSections *sections;
  GPtrArray *units;
  TachoElfFile *package;
  TachoDwarfSections package_sections;
};

static void
free_unit (gpointer data)
{
  TachoSplitUnit *unit = data;

  tacho_dwarf_view_free (unit->view);
  tacho_dwarf_sections_clear (&unit->sections);
  tacho_elf_file_free (unit->file);
  g_free (unit);
}

TachoSplitFiles *
tacho_split_files_new (const TachoDebugSearch *search, const TachoDwarfSections *sections)
{
  TachoSplitFiles *self = g_new0 (TachoSplitFiles, 1);

  self->search = search;
  self->sections = sections;
  self->units = g_ptr_array_new_with_free_func (free_unit);
  return self;
}

void
tacho_split_files_free (TachoSplitFiles *self)
{
  g_ptr_array_unref (self->units);
  tacho_dwarf_sections_clear (&self->package_sections);
  tacho_elf_file_free (self->package);
  g_free (self);
}

/* Opens the unit's parts, and finds in them the unit of its id. */
static gboolean
open_view (TachoSplitUnit *unit, TachoDwarfSections *sections)
{
  Dwarf_CU *cu = NULL;
  guint64 id = 0;

  unit->view = tacho_dwarf_view_new (sections, unit->parts);
  while (unit->view != NULL &&
         dwarf_get_units (tacho_dwarf_view_get (unit->view), cu, &cu, NULL, NULL, NULL, NULL) == 0)
    if (dwarf_cu_info (cu, NULL, NULL, &unit->root, NULL, &id, NULL, NULL) == 0 && id == unit->id)
      return TRUE;
  g_clear_pointer (&unit->view, tacho_dwarf_view_free);
  return FALSE;
}

static gboolean
check_object (TachoElfFile *candidate, gpointer data)
{
  TachoSplitUnit *unit = data;

  tacho_dwarf_sections_clear (&unit->sections);
  tacho_dwarf_sections_load (&unit->sections, candidate, ".dwo", 1);
  memcpy (unit->parts, unit->sections.parts, sizeof unit->parts);
  return open_view (unit, &unit->sections);
}

/* The part that a column of a package's index describes, or TACHO_DWARF_N_PARTS. */
static TachoDwarfPart
get_column_part (guint32 column_id, guint index_version)
{
  switch (column_id)
    {
    case 1:
      return TACHO_DWARF_INFO;
    case 3:
      return TACHO_DWARF_ABBREV;
    case 6:
      return TACHO_DWARF_STR_OFFSETS;
    case 8:
      return index_version >= 5 ? TACHO_DWARF_RNGLISTS : TACHO_DWARF_N_PARTS;
    default:
      return TACHO_DWARF_N_PARTS;
    }
}

/* Narrows @parts (may be NULL) to what the unit contributed. FALSE if the package lacks it. */
static gboolean
find_in_package (TachoElfFile *package, guint64 id, TachoCursor *parts)
{
  TachoCursor index, offsets, sizes;
  guint64 n_columns, n_units, n_slots, slot = 0, row;
  TachoSection section;
  guint version;

  tacho_section_find (package, ".debug_cu_index", &section);
  index = section.bytes;
  version = tacho_cursor_u32 (&index) & 0xffff;
  n_columns = tacho_cursor_u32 (&index) & 0xff;
  n_units = tacho_cursor_u32 (&index);
  n_slots = tacho_cursor_u32 (&index);
  for (TachoCursor ids = index; slot < n_slots && tacho_cursor_u64 (&ids) != id && !ids.failed;)
    slot++;
  offsets = tacho_cursor_from (index, n_slots * 8 + slot * 4);
  row = slot < n_slots ? tacho_cursor_u32 (&offsets) : 0;
  if (row == 0 || row > n_units)
    return FALSE;

  tacho_cursor_take (&index, n_slots * 12);
  offsets = tacho_cursor_from (index, row * n_columns * 4);
  sizes = tacho_cursor_from (offsets, n_units * n_columns * 4);
  for (guint64 i = 0; i < n_columns && parts != NULL; i++)
    {
      TachoDwarfPart part = get_column_part (tacho_cursor_u32 (&index), version);
      guint32 offset = tacho_cursor_u32 (&offsets);
      guint32 size = tacho_cursor_u32 (&sizes);

      if (part == TACHO_DWARF_N_PARTS)
        continue;
      tacho_cursor_take (&parts[part], offset);
      parts[part].end = parts[part].at + MIN (size, tacho_cursor_left (&parts[part]));
    }
  return TRUE;
}

/* The index has a row of at least 16 bytes for each unit, so its size bounds their number. */
static guint
count_in_package (TachoElfFile *package)
{
  TachoSection section;

  tacho_section_find (package, ".debug_cu_index", &section);
  return (guint) MIN (tacho_cursor_left (&section.bytes) / 16 + 1, MAX_UNITS_IN_PACKAGE);
}

static gboolean
check_package (TachoElfFile *candidate, gpointer data)
{
  return find_in_package (candidate, ((const TachoSplitUnit *) data)->id, NULL);
}

static gboolean
open_in_package (TachoSplitFiles *self, TachoSplitUnit *unit)
{
  if (self->package == NULL)
    {
      g_autofree char *path = g_strconcat (self->search->path, ".dwp", NULL);

      self->package = tacho_debug_find_split (self->search, path, check_package, unit);
      if (self->package == NULL)
        return FALSE;
      tacho_dwarf_sections_load (&self->package_sections, self->package, ".dwo",
                                 count_in_package (self->package));
    }
  memcpy (unit->parts, self->package_sections.parts, sizeof unit->parts);
  return find_in_package (self->package, unit->id, unit->parts) &&
         open_view (unit, &self->package_sections);
}

static Dwarf_Attribute *
get_either (Dwarf_Die *die, guint name, guint gnu_name, Dwarf_Attribute *attribute)
{
  return dwarf_attr (die, dwarf_hasattr (die, name) ? name : gnu_name, attribute);
}

static guint64
read_offset (Dwarf_Attribute *attribute)
{
  Dwarf_Word offset;

  return dwarf_formudata (attribute, &offset) == 0 ? offset : 0;
}

TachoSplitUnit *
tacho_split_files_open_unit (TachoSplitFiles *self, Dwarf_Die *skeleton, Dwarf_Die *root)
{
  const TachoCursor *parts = self->sections->parts;
  g_autofree char *path = NULL;
  const char *name, *folder;
  Dwarf_Attribute found;
  TachoSplitUnit *unit;

  name = dwarf_formstring (get_either (skeleton, DW_AT_dwo_name, DW_AT_GNU_dwo_name, &found));
  if (name == NULL)
    return NULL;
  folder = dwarf_formstring (dwarf_attr (skeleton, DW_AT_comp_dir, &found));
  path = g_build_filename (folder != NULL && !g_path_is_absolute (name) ? folder : "", name, NULL);

  unit = g_new0 (TachoSplitUnit, 1);
  dwarf_cu_info (skeleton->cu, &unit->version, NULL, NULL, NULL, &unit->id, &unit->address_size,
                 &unit->offset_size);
  dwarf_lowpc (skeleton, &unit->base_elf_addr);
  unit->addresses = tacho_cursor_from (
      parts[TACHO_DWARF_ADDR],
      read_offset (get_either (skeleton, DW_AT_addr_base, DW_AT_GNU_addr_base, &found)));
  unit->old_ranges =
      tacho_cursor_from (parts[TACHO_DWARF_RANGES],
                         read_offset (dwarf_attr (skeleton, DW_AT_GNU_ranges_base, &found)));

  if (!open_in_package (self, unit))
    unit->file = tacho_debug_find_split (self->search, path, check_object, unit);
  if (unit->view == NULL)
    {
      free_unit (unit);
      return NULL;
    }
  g_ptr_array_add (self->units, unit);
  *root = unit->root;
  return unit;
}

static guint64
get_address (const TachoSplitUnit *self, guint64 index)
{
  TachoCursor entry = tacho_cursor_from (self->addresses, index * self->address_size);

  return tacho_cursor_word (&entry, self->address_size);
}

static guint64
read_indexed_address (const TachoSplitUnit *self, TachoCursor *list)
{
  return get_address (self, tacho_cursor_varint (list));
}

static void
add_old_list (const TachoSplitUnit *self, TachoCursor list, TachoRangeIndex *index, guint32 value)
{
  guint64 selects_base = self->address_size == 8 ? G_MAXUINT64 : G_MAXUINT32;

  for (guint64 base = self->base_elf_addr;;)
    {
      guint64 start = tacho_cursor_word (&list, self->address_size);
      guint64 end = tacho_cursor_word (&list, self->address_size);

      if (list.failed || (start == 0 && end == 0))
        return;
      if (start == selects_base)
        base = end;
      else
        tacho_range_index_add (index, base + start, end - start, value);
    }
}

/* A split file has no relocations, so it has none of the entries that hold an address. */
static void
add_list (const TachoSplitUnit *self, TachoCursor list, TachoRangeIndex *index, guint32 value)
{
  for (guint64 base = self->base_elf_addr, start, end;;)
    {
      switch (tacho_cursor_u8 (&list))
        {
        case DW_RLE_base_addressx:
          base = read_indexed_address (self, &list);
          continue;
        case DW_RLE_startx_endx:
          start = read_indexed_address (self, &list);
          end = read_indexed_address (self, &list);
          break;
        case DW_RLE_startx_length:
          start = read_indexed_address (self, &list);
          end = start + tacho_cursor_varint (&list);
          break;
        case DW_RLE_offset_pair:
          start = base + tacho_cursor_varint (&list);
          end = base + tacho_cursor_varint (&list);
          break;
        default:
          return;
        }
      tacho_range_index_add (index, start, end - start, value);
    }
}

static void
add_ranges_attribute (const TachoSplitUnit *self, const Dwarf_Attribute *attribute,
                      TachoRangeIndex *index, guint32 value)
{
  const TachoCursor *info = &self->parts[TACHO_DWARF_INFO];
  TachoCursor field = tacho_cursor_from (*info, (guint64) (attribute->valp - info->at));
  TachoCursor lists = self->version >= 5 ? self->parts[TACHO_DWARF_RNGLISTS] : self->old_ranges;

  if (attribute->form == DW_FORM_rnglistx)
    {
      tacho_cursor_take (&lists, RNGLISTS_HEADER_SIZE (self->offset_size));
      field = tacho_cursor_from (lists, tacho_cursor_varint (&field) * self->offset_size);
    }
  tacho_cursor_take (&lists, tacho_cursor_word (&field, self->offset_size));
  if (!field.failed)
    (self->version >= 5 ? add_list : add_old_list) (self, lists, index, value);
}

static gboolean
is_address_index (guint form)
{
  return form == DW_FORM_GNU_addr_index || form == DW_FORM_addrx ||
         (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4);
}

void
tacho_split_unit_add_ranges (const TachoSplitUnit *self, Dwarf_Die *die, TachoRangeIndex *index,
                             guint32 value)
{
  Dwarf_Attribute list, low, high;
  guint64 start, size;

  if (dwarf_attr (die, DW_AT_ranges, &list) != NULL)
    add_ranges_attribute (self, &list, index, value);
  else if (dwarf_attr (die, DW_AT_high_pc, &high) != NULL &&
           dwarf_attr (die, DW_AT_low_pc, &low) != NULL && is_address_index (low.form))
    {
      start = get_address (self, read_offset (&low));
      size = read_offset (&high);
      if (is_address_index (high.form))
        size = MAX (get_address (self, size), start) - start;
      tacho_range_index_add (index, start, size, value);
    }
}
