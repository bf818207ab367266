/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/names/dwarf-view.h"

#include <dwarf.h>
#include <libdeflate.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

#define NOT_COMPRESSED 0
#define MAX_INFLATED_SIZE G_MAXUINT32
#define MAX_INFLATION 1024
#define MIN_SIZE_TO_MAP (1024 * 1024)
#define NAME_SIZE 24

static const char *const part_names[TACHO_DWARF_N_PARTS] = {
  "info", "abbrev", "str", "str_offsets", "line", "line_str", "addr", "ranges", "rnglists",
};

/* The start of the ELF file that libdw is given. The sections follow somewhere in the image. */
typedef struct
{
  Elf64_Ehdr header;
  Elf64_Shdr sections[TACHO_DWARF_N_PARTS + 2];
  char names[TACHO_DWARF_N_PARTS + 1][NAME_SIZE];
} Head;

/* A section as its file stores it. */
typedef struct
{
  TachoCursor bytes;
  guint32 method;
  guint64 size; /* once it is inflated */
} Stored;

struct TachoDwarfView
{
  Elf *elf;
  Dwarf *dwarf;
};

static Stored
find_part (TachoElfFile *file, const char *name, const char *suffix)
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
        return (Stored){ section.bytes, NOT_COMPRESSED, tacho_cursor_left (&section.bytes) };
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
  if (size > MAX_INFLATED_SIZE || size / MAX_INFLATION > tacho_cursor_left (&section.bytes) ||
      method == NOT_COMPRESSED)
    size = 0;
  return (Stored){ section.bytes, method, size };
}

static gboolean
unpack (const Stored *part, guint8 *out)
{
  gsize packed_size = tacho_cursor_left (&part->bytes);
  struct libdeflate_decompressor *inflater;
  gboolean ok;

  if (part->method == NOT_COMPRESSED)
    return memcpy (out, part->bytes.at, packed_size) != NULL;
  if (part->method == ELFCOMPRESS_ZSTD)
    return ZSTD_decompress (out, part->size, part->bytes.at, packed_size) == part->size;
  inflater = part->method == ELFCOMPRESS_ZLIB ? libdeflate_alloc_decompressor () : NULL;
  ok = inflater != NULL && libdeflate_zlib_decompress (inflater, part->bytes.at, packed_size, out,
                                                       part->size, NULL) == LIBDEFLATE_SUCCESS;
  libdeflate_free_decompressor (inflater);
  return ok;
}

static gsize
round_to_pages (gsize size)
{
  gsize page_size = (gsize) getpagesize ();

  return (size + page_size - 1) / page_size * page_size;
}

/* A part keeps its distance from the start of a page, so that it can be mapped from its file. */
static gsize
get_skew (const Stored *part)
{
  return (guintptr) part->bytes.at % (gsize) getpagesize ();
}

static gsize
get_room (const Stored *part)
{
  return part->size > 0 ? round_to_pages (get_skew (part) + part->size) : 0;
}

/* A large program has gigabytes of DWARF, of which little is ever read. So where the kernel can,
 * from Linux 5.13, the file's pages are mapped a second time and not copied. */
static gboolean
place_part (const Stored *part, guint8 *room, gboolean writable)
{
  gsize skew = get_skew (part), size = get_room (part);

  if (part->method == NOT_COMPRESSED && size >= MIN_SIZE_TO_MAP && !writable &&
      mremap ((void *) (part->bytes.at - skew), size, size,
              MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP, room) != MAP_FAILED)
    return TRUE;
  /* A failed mremap may have unmapped the room, so mprotect would not do. */
  return mmap (room, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
               0) != MAP_FAILED &&
         unpack (part, room + skew);
}

/* Linkers leave the lines of a dropped function at address 0. libdw sorts all rows together, so
 * those of a long one would mix with real code's. This moves them to where there is no code. */
static void
move_dropped_lines (guint8 *at, const guint8 *end)
{
  static const guint8 set_address_zero[11] = { 0, 9, DW_LNE_set_address };

  while ((at = memmem (at, (gsize) (end - at), set_address_zero, sizeof set_address_zero)))
    {
      at += sizeof set_address_zero;
      at[-1] = 0x7f;
    }
}

static gboolean
load_part (TachoDwarfSections *self, TachoDwarfPart index, const Stored *stored, guint8 *room)
{
  TachoCursor *part = &self->parts[index];
  guint8 *bytes = room + get_skew (stored);

  if (stored->size == 0)
    return tacho_cursor_left (&stored->bytes) == 0;
  if (!place_part (stored, room, index == TACHO_DWARF_LINE))
    return FALSE;
  *part = tacho_cursor (bytes, stored->size);
  if (index == TACHO_DWARF_LINE)
    move_dropped_lines (bytes, part->end);

  /* libdw trusts the last string to end. */
  while ((index == TACHO_DWARF_STR || index == TACHO_DWARF_LINE_STR) && part->end > part->at &&
         part->end[-1] != '\0')
    part->end--;
  return TRUE;
}

void
tacho_dwarf_sections_load (TachoDwarfSections *self, TachoElfFile *file, const char *suffix,
                           guint n_views)
{
  gsize heads_size = round_to_pages (n_views * sizeof (Head)), size = heads_size;
  Stored stored[TACHO_DWARF_N_PARTS];
  guint8 *room;

  *self = (TachoDwarfSections){ .damaged = TRUE };
  for (TachoDwarfPart i = 0; i < TACHO_DWARF_N_PARTS; i++)
    {
      self->parts[i] = tacho_cursor (NULL, 0);
      stored[i] = find_part (file, part_names[i], suffix);
      size += get_room (&stored[i]);
    }
  room = mmap (NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (room == MAP_FAILED)
    return;
  self->image = room;
  self->size = size;
  if (mprotect (room, heads_size, PROT_READ | PROT_WRITE) != 0)
    return;
  self->n_views_left = n_views;
  self->damaged = FALSE;
  room += heads_size;
  for (TachoDwarfPart i = 0; i < TACHO_DWARF_N_PARTS; room += get_room (&stored[i++]))
    self->damaged |= !load_part (self, i, &stored[i], room);
}

void
tacho_dwarf_sections_clear (TachoDwarfSections *self)
{
  if (self->image != NULL)
    munmap (self->image, self->size);
  *self = (TachoDwarfSections){ 0 };
}

static void
fill_head (Head *head, const TachoCursor *parts)
{
  head->header = (Elf64_Ehdr){
    .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
    .e_type = ET_DYN,
    .e_version = EV_CURRENT,
    .e_shoff = offsetof (Head, sections),
    .e_ehsize = sizeof (Elf64_Ehdr),
    .e_shentsize = sizeof (Elf64_Shdr),
    .e_shnum = G_N_ELEMENTS (head->sections),
    .e_shstrndx = TACHO_DWARF_N_PARTS + 1,
  };
  head->sections[TACHO_DWARF_N_PARTS + 1] = (Elf64_Shdr){
    .sh_type = SHT_STRTAB,
    .sh_offset = offsetof (Head, names),
    .sh_size = sizeof head->names,
  };
  for (TachoDwarfPart i = 0; i < TACHO_DWARF_N_PARTS; i++)
    {
      Elf64_Shdr *section = &head->sections[i + 1];

      g_snprintf (head->names[i + 1], NAME_SIZE, ".debug_%s", part_names[i]);
      *section = (Elf64_Shdr){ .sh_name = (i + 1) * NAME_SIZE, .sh_type = SHT_PROGBITS };
      section->sh_size = tacho_cursor_left (&parts[i]);
      if (section->sh_size > 0)
        section->sh_offset = (Elf64_Off) (parts[i].at - (const guint8 *) head);
      /* dwz can share strings alone, and libdw refuses such a file unless it has lines too. */
      else if (i == TACHO_DWARF_LINE)
        {
          section->sh_offset = offsetof (Head, names);
          section->sh_size = 1;
        }
    }
}

TachoDwarfView *
tacho_dwarf_view_new (TachoDwarfSections *sections, const TachoCursor *parts)
{
  g_autoptr (TachoDwarfView) self = g_new0 (TachoDwarfView, 1);
  gsize offset;

  if (sections->n_views_left == 0)
    return NULL;
  offset = --sections->n_views_left * sizeof (Head);
  fill_head ((Head *) (sections->image + offset), parts);
  self->elf = elf_memory ((char *) sections->image + offset, sections->size - offset);
  self->dwarf = self->elf != NULL ? dwarf_begin_elf (self->elf, DWARF_C_READ, NULL) : NULL;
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
