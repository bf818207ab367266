/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/dwarf-view.h"

#include <dwarf.h>
#include <libdeflate.h>
#include <zstd.h>

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

#define MAX_INFLATED_SIZE G_MAXUINT32
#define MAX_INFLATION 1024
#define NAME_SIZE 32

static const char *const part_names[TACHO_DWARF_N_PARTS] = {
  "info", "abbrev", "str", "str_offsets", "line", "line_str", "addr", "ranges", "rnglists",
};

/* An ELF file of section headers alone. Their data is attached once libelf has opened it. */
typedef struct
{
  Elf64_Ehdr header;
  Elf64_Shdr sections[TACHO_DWARF_N_PARTS + 2];
  char names[TACHO_DWARF_N_PARTS + 1][NAME_SIZE];
} Image;

struct TachoDwarfView
{
  Image image;
  Elf *elf;
  Dwarf *dwarf;
};

static TachoCursor
inflate_part (TachoCursor packed, guint32 method, guint64 size, gpointer *buffer)
{
  gsize packed_size = tacho_cursor_left (&packed);
  gboolean ok = FALSE;

  if (size <= MAX_INFLATED_SIZE && size / MAX_INFLATION <= packed_size)
    *buffer = g_try_malloc (size);
  if (*buffer != NULL && method == ELFCOMPRESS_ZSTD)
    ok = ZSTD_decompress (*buffer, size, packed.at, packed_size) == size;
  else if (*buffer != NULL && method == ELFCOMPRESS_ZLIB)
    {
      struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor ();

      ok = inflater != NULL &&
           libdeflate_zlib_decompress (inflater, packed.at, packed_size, *buffer, size, NULL) ==
               LIBDEFLATE_SUCCESS;
      libdeflate_free_decompressor (inflater);
    }
  if (!ok)
    g_clear_pointer (buffer, g_free);
  return tacho_cursor (*buffer, ok ? size : 0);
}

static TachoCursor
load_part (TachoElfFile *file, const char *name, const char *suffix, gpointer *buffer)
{
  g_autofree char *plain_name = g_strconcat (".debug_", name, suffix, NULL);
  g_autofree char *gnu_name = g_strconcat (".zdebug_", name, suffix, NULL);
  guint word_size = tacho_elf_get_word_size (file);
  guint32 method = ELFCOMPRESS_ZLIB;
  TachoSection section;
  guint64 size;

  if (tacho_section_find (file, plain_name, &section))
    {
      if (!(section.header.sh_flags & SHF_COMPRESSED))
        return section.bytes;
      method = (guint32) tacho_cursor_word (&section.bytes, word_size);
      size = tacho_cursor_word (&section.bytes, word_size);
      tacho_cursor_word (&section.bytes, word_size);
    }
  else
    {
      tacho_section_find (file, gnu_name, &section);
      tacho_cursor_take (&section.bytes, strlen ("ZLIB"));
      size = tacho_cursor_u64 (&section.bytes);
      size = GUINT64_SWAP_LE_BE (size);
    }
  return inflate_part (section.bytes, method, size, buffer);
}

/* Linkers leave the lines of a dropped function at address 0. libdw sorts all rows together, so
 * those of a long one would mix with real code's. This moves them to where there is no code. */
static void
move_dropped_lines (TachoCursor *lines, gpointer *buffer)
{
  static const guint8 set_address_zero[11] = { 0, 9, DW_LNE_set_address };
  gsize size = tacho_cursor_left (lines), done = 0;
  const guint8 *hit;

  while ((hit = memmem (lines->at + done, size - done, set_address_zero, sizeof set_address_zero)))
    {
      done = (gsize) (hit - lines->at) + sizeof set_address_zero;
      if (*buffer == NULL)
        *buffer = memcpy (g_malloc (size), lines->at, size);
      *lines = tacho_cursor (*buffer, size);
      ((guint8 *) *buffer)[done - 1] = 0x7f;
    }
}

void
tacho_dwarf_sections_load (TachoDwarfSections *self, TachoElfFile *file, const char *suffix)
{
  *self = (TachoDwarfSections){ 0 };
  for (TachoDwarfPart i = 0; i < TACHO_DWARF_N_PARTS; i++)
    {
      TachoCursor *part = &self->parts[i];

      *part = load_part (file, part_names[i], suffix, &self->buffers[i]);

      /* libdw trusts the last string to end. */
      while ((i == TACHO_DWARF_STR || i == TACHO_DWARF_LINE_STR) && part->end > part->at &&
             part->end[-1] != '\0')
        part->end--;
    }
  move_dropped_lines (&self->parts[TACHO_DWARF_LINE], &self->buffers[TACHO_DWARF_LINE]);
}

void
tacho_dwarf_sections_clear (TachoDwarfSections *self)
{
  for (TachoDwarfPart i = 0; i < TACHO_DWARF_N_PARTS; i++)
    g_free (self->buffers[i]);
  *self = (TachoDwarfSections){ 0 };
}

static void
fill_image (Image *image)
{
  image->header = (Elf64_Ehdr){
    .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
    .e_type = ET_DYN,
    .e_version = EV_CURRENT,
    .e_shoff = offsetof (Image, sections),
    .e_ehsize = sizeof (Elf64_Ehdr),
    .e_shentsize = sizeof (Elf64_Shdr),
    .e_shnum = G_N_ELEMENTS (image->sections),
    .e_shstrndx = TACHO_DWARF_N_PARTS + 1,
  };
  image->sections[TACHO_DWARF_N_PARTS + 1] = (Elf64_Shdr){
    .sh_type = SHT_STRTAB,
    .sh_offset = offsetof (Image, names),
    .sh_size = sizeof image->names,
  };
  for (guint i = 1; i <= TACHO_DWARF_N_PARTS; i++)
    {
      g_snprintf (image->names[i], NAME_SIZE, ".debug_%s", part_names[i - 1]);
      image->sections[i] =
          (Elf64_Shdr){ .sh_name = i * NAME_SIZE, .sh_type = SHT_PROGBITS, .sh_size = 1 };
    }
}

TachoDwarfView *
tacho_dwarf_view_new (const TachoCursor *parts)
{
  g_autoptr (TachoDwarfView) self = g_new0 (TachoDwarfView, 1);

  fill_image (&self->image);
  self->elf = elf_memory ((char *) &self->image, sizeof self->image);
  for (guint i = 0; i < TACHO_DWARF_N_PARTS; i++)
    {
      Elf_Data *data = elf_getdata (elf_getscn (self->elf, i + 1), NULL);

      if (data == NULL)
        return NULL;
      data->d_buf = (void *) parts[i].at;
      data->d_size = tacho_cursor_left (&parts[i]);
    }
  self->dwarf = dwarf_begin_elf (self->elf, DWARF_C_READ, NULL);
  return self->dwarf != NULL ? g_steal_pointer (&self) : NULL;
}

void
tacho_dwarf_view_free (TachoDwarfView *self)
{
  if (self == NULL)
    return;
  dwarf_end (self->dwarf);
  elf_end (self->elf);
  g_free (self);
}

Dwarf *
tacho_dwarf_view_get (TachoDwarfView *self)
{
  return self->dwarf;
}
