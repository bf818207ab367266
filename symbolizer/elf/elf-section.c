/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/elf/elf-section.h"

static gboolean
read_section (TachoElfFile *file, Elf_Scn *handle, TachoSection *section)
{
  GElf_Shdr header;
  const char *image;
  size_t size = 0;

  *section = (TachoSection){ .bytes = tacho_cursor (NULL, 0) };
  if (handle == NULL || gelf_getshdr (handle, &header) == NULL)
    return FALSE;
  section->header = header;
  image = elf_rawfile (tacho_elf_file_get_elf (file), &size);
  if (image != NULL && header.sh_type != SHT_NOBITS && header.sh_offset < size)
    section->bytes =
        tacho_cursor (image + header.sh_offset, MIN (header.sh_size, size - header.sh_offset));
  return TRUE;
}

gboolean
tacho_section_at (TachoElfFile *file, gsize index, TachoSection *section)
{
  return read_section (file, elf_getscn (tacho_elf_file_get_elf (file), index), section);
}

gboolean
tacho_section_find (TachoElfFile *file, const char *name, TachoSection *section)
{
  return read_section (file, tacho_elf_file_find_section (file, name), section);
}

gboolean
tacho_section_has_bytes (TachoElfFile *file, const char *name)
{
  TachoSection section;

  return tacho_section_find (file, name, &section) && tacho_cursor_left (&section.bytes) > 0;
}

TachoCursor
tacho_elf_cursor_at (TachoElfFile *file, guint64 elf_addr)
{
  gsize size = 0;
  const guint8 *bytes = tacho_elf_file_bytes_at (file, elf_addr, &size);

  return tacho_cursor (bytes, size);
}

guint
tacho_elf_get_word_size (TachoElfFile *file)
{
  return gelf_getclass (tacho_elf_file_get_elf (file)) == ELFCLASS32 ? 4 : 8;
}

gboolean
tacho_section_next_relocation (TachoSection *section, guint word_size, TachoRelocation *relocation)
{
  gboolean has_addend = section->header.sh_type == SHT_RELA;
  guint64 info;

  if (!has_addend && section->header.sh_type != SHT_REL)
    return FALSE;
  relocation->elf_addr = tacho_cursor_word (&section->bytes, word_size);
  info = tacho_cursor_word (&section->bytes, word_size);
  relocation->type = word_size == 8 ? ELF64_R_TYPE (info) : ELF32_R_TYPE (info);
  relocation->symbol = word_size == 8 ? ELF64_R_SYM (info) : ELF32_R_SYM (info);
  relocation->addend = has_addend ? tacho_cursor_word (&section->bytes, word_size) : 0;
  return !section->bytes.failed;
}
