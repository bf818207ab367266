/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/elf/fde-index.h"

#include "base/cursor.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#define FORMAT_MASK 0x0f
#define BASE_MASK 0x70
#define TABLE_ROW_SIZE 8

struct TachoFdeIndex
{
  const unsigned char *ident;
  TachoBytes frames;
  gboolean is_eh_frame;

  /* The linker's table: pairs of 32-bit offsets from the header's address. */
  const guint8 *table;
  guint64 table_base;
  gsize n_entries;
  GArray *entries; /* of TachoFde, sorted; in its absence */

  Dwarf_Off last_cie; /* nearly all entries share one */
  guint8 last_encoding;
};

static guint64
read_number (TachoCursor *in, guint8 encoding, const unsigned char *ident)
{
  switch (encoding & FORMAT_MASK)
    {
    case DW_EH_PE_absptr:
      return ident[EI_CLASS] == ELFCLASS32 ? tacho_cursor_u32 (in) : tacho_cursor_u64 (in);
    case DW_EH_PE_uleb128:
      return tacho_cursor_varint (in);
    case DW_EH_PE_udata2:
      return tacho_cursor_u16 (in);
    case DW_EH_PE_sdata2:
      return (guint64) (gint16) tacho_cursor_u16 (in);
    case DW_EH_PE_udata4:
      return tacho_cursor_u32 (in);
    case DW_EH_PE_sdata4:
      return (guint64) (gint32) tacho_cursor_u32 (in);
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
      return tacho_cursor_u64 (in);
    default:
      tacho_cursor_fail (in);
      return 0;
    }
}

/* @in points into @section. */
static guint64
read_address (TachoCursor *in, guint8 encoding, const unsigned char *ident,
              const TachoBytes *section)
{
  guint64 here = section->elf_addr + (guint64) (in->at - section->bytes);
  guint64 value = read_number (in, encoding, ident);

  if ((encoding & BASE_MASK) == DW_EH_PE_pcrel)
    value += here;
  else if ((encoding & BASE_MASK) != DW_EH_PE_absptr)
    tacho_cursor_fail (in);
  return ident[EI_CLASS] == ELFCLASS32 ? (guint32) value : value;
}

static int
read_entry (TachoFdeIndex *self, Dwarf_Off offset, Dwarf_Off *next, Dwarf_CFI_Entry *entry)
{
  Elf_Data data = { .d_buf = (void *) self->frames.bytes, .d_size = self->frames.size };

  if (offset >= self->frames.size)
    return 1;
  return dwarf_next_cfi (self->ident, &data, self->is_eh_frame, offset, next, entry);
}

/* How the entries that belong to the CIE at @offset encode their addresses. */
static guint8
get_encoding (TachoFdeIndex *self, Dwarf_Off offset)
{
  Dwarf_CFI_Entry entry;
  Dwarf_Off next;
  TachoCursor in;

  if (offset == self->last_cie)
    return self->last_encoding;
  if (read_entry (self, offset, &next, &entry) != 0 || !dwarf_cfi_cie_p (&entry))
    return DW_EH_PE_omit;

  self->last_cie = offset;
  self->last_encoding = DW_EH_PE_absptr;
  if (entry.cie.augmentation[0] != 'z')
    return self->last_encoding;
  in = tacho_cursor (entry.cie.augmentation_data, entry.cie.augmentation_data_size);
  for (const char *letter = entry.cie.augmentation + 1; *letter != '\0'; letter++)
    if (*letter == 'R')
      self->last_encoding = tacho_cursor_u8 (&in);
    else if (*letter == 'L')
      tacho_cursor_u8 (&in);
    else if (*letter == 'P')
      read_number (&in, tacho_cursor_u8 (&in), self->ident);
  return self->last_encoding;
}

static gboolean
decode_fde (TachoFdeIndex *self, Dwarf_Off offset, const Dwarf_CFI_Entry *entry, TachoFde *fde)
{
  TachoCursor in;
  guint8 encoding;

  if (dwarf_cfi_cie_p (entry) || entry->fde.end < entry->fde.start)
    return FALSE;
  encoding = get_encoding (self, entry->fde.CIE_pointer);
  in = tacho_cursor (entry->fde.start, (gsize) (entry->fde.end - entry->fde.start));
  fde->start_elf_addr = read_address (&in, encoding, self->ident, &self->frames);
  fde->end_elf_addr = fde->start_elf_addr + read_number (&in, encoding, self->ident);
  fde->entry_elf_addr = self->frames.elf_addr + offset;
  fde->is_in_table = self->table != NULL;

  /* Linkers leave the entries of discarded functions at address 0. */
  return !in.failed && fde->start_elf_addr != 0 && fde->end_elf_addr > fde->start_elf_addr;
}

static int
compare_fdes (gconstpointer a, gconstpointer b)
{
  const TachoFde *x = a, *y = b;

  return (x->start_elf_addr > y->start_elf_addr) - (x->start_elf_addr < y->start_elf_addr);
}

static void
read_all_entries (TachoFdeIndex *self)
{
  self->entries = g_array_new (FALSE, FALSE, sizeof (TachoFde));
  for (Dwarf_Off offset = 0, next = 0;; offset = next)
    {
      Dwarf_CFI_Entry entry;
      TachoFde fde;
      int result = read_entry (self, offset, &next, &entry);

      if (result > 0 || next <= offset)
        break;
      if (result == 0 && decode_fde (self, offset, &entry, &fde))
        g_array_append_val (self->entries, fde);
    }
  g_array_sort (self->entries, compare_fdes);
  self->n_entries = self->entries->len;
}

/* Returns the address of .eh_frame, and sets the table if it has the usual form. */
static guint64
read_header (const unsigned char *ident, const TachoBytes *header, const guint8 **table,
             gsize *n_entries)
{
  TachoCursor in = tacho_cursor (header->bytes, header->size);
  guint8 version = tacho_cursor_u8 (&in);
  guint8 address_encoding = tacho_cursor_u8 (&in);
  guint8 count_encoding = tacho_cursor_u8 (&in);
  guint8 table_encoding = tacho_cursor_u8 (&in);
  guint64 frames_addr, count;

  if (version != 1)
    return 0;
  frames_addr = read_address (&in, address_encoding, ident, header);
  if (in.failed)
    return 0;
  count = read_number (&in, count_encoding, ident);
  if (table_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4) && count > 0 &&
      count <= tacho_cursor_left (&in) / TABLE_ROW_SIZE)
    {
      *table = in.at;
      *n_entries = count;
    }
  return frames_addr;
}

guint64
tacho_fde_header_get_frames_addr (Elf *elf, const TachoBytes *header)
{
  const guint8 *table;
  gsize n_entries;

  return read_header ((const unsigned char *) elf_getident (elf, NULL), header, &table, &n_entries);
}

TachoFdeIndex *
tacho_fde_index_new (Elf *elf, const TachoBytes *frames, const TachoBytes *header,
                     gboolean is_eh_frame)
{
  TachoFdeIndex *self = g_new0 (TachoFdeIndex, 1);

  self->ident = (const unsigned char *) elf_getident (elf, NULL);
  self->frames = *frames;
  self->is_eh_frame = is_eh_frame;
  self->last_cie = (Dwarf_Off) -1;
  self->table_base = header->elf_addr;
  read_header (self->ident, header, &self->table, &self->n_entries);
  if (self->table == NULL)
    read_all_entries (self);
  return self;
}

void
tacho_fde_index_free (TachoFdeIndex *self)
{
  g_clear_pointer (&self->entries, g_array_unref);
  g_free (self);
}

static guint64
get_table_cell (const TachoFdeIndex *self, gsize row, gsize column)
{
  gint32 offset;

  memcpy (&offset, self->table + row * TABLE_ROW_SIZE + column * sizeof offset, sizeof offset);
  return self->table_base + (guint64) offset;
}

gboolean
tacho_fde_index_find (TachoFdeIndex *self, guint64 elf_addr, TachoFde *fde)
{
  gsize low = 0, high = self->n_entries;

  while (low < high)
    {
      gsize middle = low + (high - low) / 2;
      guint64 start = self->table != NULL
                          ? get_table_cell (self, middle, 0)
                          : g_array_index (self->entries, TachoFde, middle).start_elf_addr;

      if (start <= elf_addr)
        low = middle + 1;
      else
        high = middle;
    }
  if (low == 0)
    return FALSE;

  if (self->table != NULL)
    {
      Dwarf_Off next, offset = get_table_cell (self, low - 1, 1) - self->frames.elf_addr;
      Dwarf_CFI_Entry entry;

      if (read_entry (self, offset, &next, &entry) != 0 || !decode_fde (self, offset, &entry, fde))
        return FALSE;
    }
  else
    *fde = g_array_index (self->entries, TachoFde, low - 1);
  return fde->start_elf_addr <= elf_addr && elf_addr < fde->end_elf_addr;
}
