/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds Go's table in an ELF file, and the runtime's `moduledata` that points to it. */
#include "symbolizer/elf/elf-section.h"
#include "symbolizer/runtimes/go/table.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

/* Positions in `moduledata`, in words. Its layout changes without a new magic number: `gofunc` is
 * at 38 in Go 1.18, at 40 in 1.20 and at 43 in 1.27. So what is read there is checked. */
#define MODULE_NAMES 1
#define MODULE_MIN_PC 20
#define MODULE_MAX_PC 21
#define MODULE_TEXT 22
#define MODULE_END_OF_TEXT 23
#define MODULE_FIRST_FUNCDATA 38
#define MODULE_LAST_FUNCDATA 56

/* The position in the table's header, in words after the first eight bytes. */
#define HEADER_NAMES 3

typedef struct
{
  TachoElfFile *file;
  guint word_size;
  TachoSection relocations;
} Image;

/* lld leaves a relocated word zero, and has its value in the relocation. */
static guint64
read_pointer (const Image *image, guint64 base_elf_addr, guint index)
{
  guint64 elf_addr = base_elf_addr + (guint64) index * image->word_size;
  TachoCursor cursor = tacho_elf_cursor_at (image->file, elf_addr);
  guint64 value = tacho_cursor_word (&cursor, image->word_size);
  TachoSection rest = image->relocations;
  TachoRelocation relocation;

  while (value == 0 && tacho_section_next_relocation (&rest, image->word_size, &relocation))
    if (relocation.elf_addr == elf_addr)
      return relocation.addend;
  return value;
}

/* It starts with pointers to the table and to the names in it. */
static guint64
find_module (const Image *image, guint64 table_elf_addr)
{
  guint64 names = table_elf_addr + read_pointer (image, table_elf_addr + 8, HEADER_NAMES);
  TachoSection section = image->relocations;
  TachoRelocation relocation;

  while (tacho_section_next_relocation (&section, image->word_size, &relocation))
    if (relocation.addend == table_elf_addr &&
        read_pointer (image, relocation.elf_addr, MODULE_NAMES) == names)
      return relocation.elf_addr;

  for (gsize i = 1; tacho_section_at (image->file, i, &section); i++)
    for (guint64 elf_addr = section.header.sh_addr;
         (section.header.sh_flags & SHF_WRITE) && !section.bytes.failed;
         elf_addr += image->word_size)
      if (tacho_cursor_word (&section.bytes, image->word_size) == table_elf_addr &&
          read_pointer (image, elf_addr, MODULE_NAMES) == names)
        return elf_addr;
  return 0;
}

/* Returns 0 unless the functions lie within the text. */
static guint64
find_text (const Image *image, guint64 module_elf_addr)
{
  guint64 text = read_pointer (image, module_elf_addr, MODULE_TEXT);
  guint64 min_pc = read_pointer (image, module_elf_addr, MODULE_MIN_PC);
  guint64 max_pc = read_pointer (image, module_elf_addr, MODULE_MAX_PC);

  return text <= min_pc && min_pc < max_pc &&
                 max_pc <= read_pointer (image, module_elf_addr, MODULE_END_OF_TEXT)
             ? text
             : 0;
}

static void
find_funcdata (const Image *image, guint64 module_elf_addr, TachoGoTable *table)
{
  for (guint index = MODULE_FIRST_FUNCDATA; index <= MODULE_LAST_FUNCDATA; index++)
    {
      gsize size = 0;
      const guint8 *bytes = tacho_elf_file_bytes_at (
          image->file, read_pointer (image, module_elf_addr, index), &size);

      tacho_go_table_set_funcdata (table, bytes, size);
      if (bytes != NULL && tacho_go_table_check_funcdata (table))
        return;
    }
  tacho_go_table_set_funcdata (table, NULL, 0);
}

static TachoGoTable *
open_table (const Image *image, guint64 elf_addr, gboolean needs_module)
{
  TachoCursor bytes = tacho_elf_cursor_at (image->file, elf_addr), header = bytes;
  guint32 magic = tacho_cursor_u32 (&header);
  guint64 module_elf_addr = 0;
  TachoGoTable *table;

  if (magic == MAGIC_1_18 || magic == MAGIC_1_20)
    module_elf_addr = find_module (image, elf_addr);
  if (module_elf_addr == 0 && needs_module)
    return NULL;
  table = tacho_go_table_new (bytes.at, tacho_cursor_left (&bytes),
                              module_elf_addr != 0 ? find_text (image, module_elf_addr) : 0);
  if (table != NULL && module_elf_addr != 0)
    find_funcdata (image, module_elf_addr, table);
  return table;
}

/* An external linker merges the table of a position-independent program into this section. */
static TachoGoTable *
scan_for_table (const Image *image)
{
  static const guint8 after_magic[] = { 0xff, 0xff, 0xff, 0, 0 };
  TachoGoTable *table = NULL;
  TachoSection section;
  TachoCursor rest;
  const guint8 *hit;
  guint tries = 16;

  tacho_section_find (image->file, ".data.rel.ro", &section);
  rest = tacho_cursor_from (section.bytes, 1);
  while (table == NULL && tries > 0 &&
         (hit = memmem (rest.at, tacho_cursor_left (&rest), after_magic, sizeof after_magic)))
    {
      rest.at = hit + sizeof after_magic;
      if ((hit[-1] & 0xfe) != 0xf0 || tacho_cursor_left (&rest) < 2 || rest.at[0] == 0 ||
          rest.at[1] != image->word_size)
        continue;
      table =
          open_table (image, section.header.sh_addr + (guint64) (hit - 1 - section.bytes.at), TRUE);
      tries--;
    }
  return table;
}

TachoGoTable *
tacho_go_table_new_for_file (TachoElfFile *file)
{
  Image image = { .file = file, .word_size = tacho_elf_get_word_size (file) };
  TachoSection section;

  tacho_section_find (file, ".rela.dyn", &image.relocations);
  if (tacho_section_find (file, ".gopclntab", &section) ||
      tacho_section_find (file, ".data.rel.ro.gopclntab", &section))
    return open_table (&image, section.header.sh_addr, FALSE);
  if (tacho_section_find (file, ".go.buildinfo", &section) ||
      tacho_section_find (file, ".note.go.buildid", &section))
    return scan_for_table (&image);
  return NULL;
}
