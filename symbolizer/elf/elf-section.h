/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The sections and relocations of an ELF file, as they are stored. Worker only. */
#pragma once

#include "base/cursor.h"
#include "symbolizer/elf/elf-file.h"

#include <gelf.h>

typedef struct
{
  GElf_Shdr header;
  TachoCursor bytes; /* empty if the file does not hold them; maybe compressed */
} TachoSection;

/* Each gives an empty section, and FALSE, if there is none such. */
gboolean tacho_section_at (TachoElfFile *file, gsize index, TachoSection *section);
gboolean tacho_section_find (TachoElfFile *file, const char *name, TachoSection *section);

gboolean tacho_section_has_bytes (TachoElfFile *file, const char *name);

/* The loaded bytes from @elf_addr to the end of their segment. */
TachoCursor tacho_elf_cursor_at (TachoElfFile *file, guint64 elf_addr);

/* 4 or 8. */
guint tacho_elf_get_word_size (TachoElfFile *file);

static inline guint64
tacho_cursor_word (TachoCursor *self, guint word_size)
{
  return word_size == 8 ? tacho_cursor_u64 (self) : tacho_cursor_u32 (self);
}

static inline guint64
tacho_elf_get_symbol_size (guint word_size)
{
  return word_size == 8 ? sizeof (Elf64_Sym) : sizeof (Elf32_Sym);
}

static inline GElf_Sym
tacho_elf_read_symbol (TachoCursor *cursor, guint word_size)
{
  Elf32_Sym narrow;
  GElf_Sym wide;

  if (word_size == 8)
    {
      tacho_cursor_read (cursor, &wide, sizeof wide);
      return wide;
    }
  tacho_cursor_read (cursor, &narrow, sizeof narrow);
  return (GElf_Sym){ narrow.st_name,  narrow.st_info,  narrow.st_other,
                     narrow.st_shndx, narrow.st_value, narrow.st_size };
}

/* The rest of @self from @offset on. */
static inline TachoCursor
tacho_cursor_from (TachoCursor self, guint64 offset)
{
  tacho_cursor_take (&self, offset);
  return self;
}

typedef struct
{
  guint64 elf_addr;
  guint32 type;
  guint32 symbol;
  guint64 addend; /* 0 in SHT_REL, where it stands at @elf_addr */
} TachoRelocation;

/* Takes the next entry from a section of type SHT_REL or SHT_RELA. */
gboolean tacho_section_next_relocation (TachoSection *section, guint word_size,
                                        TachoRelocation *relocation);
