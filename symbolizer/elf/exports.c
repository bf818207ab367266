/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/elf/exports.h"

#define MAX_COMPARED 65536

typedef struct
{
  guint word_size;
  TachoCursor symbols;
  TachoCursor strings;
  TachoCursor gnu_hash;
  TachoCursor old_hash;
} Tables;

guint64
tacho_exports_get_dynamic_addr (TachoElfFile *file)
{
  Elf *elf = tacho_elf_file_get_elf (file);
  GElf_Phdr header;

  for (int i = 0; elf != NULL && i < PN_XNUM && gelf_getphdr (elf, i, &header) != NULL; i++)
    if (header.p_type == PT_DYNAMIC)
      return header.p_vaddr;
  return 0;
}

static Tables
find_tables (TachoElfFile *file, guint64 dynamic_elf_addr)
{
  TachoCursor tags = tacho_elf_cursor_at (file, dynamic_elf_addr), none = tacho_cursor (NULL, 0);
  Tables tables = { tacho_elf_get_word_size (file), none, none, none, none };
  guint64 tag;

  while ((tag = tacho_cursor_word (&tags, tables.word_size)) != DT_NULL)
    {
      guint64 elf_addr = tacho_cursor_word (&tags, tables.word_size);
      TachoCursor *table = tag == DT_SYMTAB     ? &tables.symbols
                           : tag == DT_STRTAB   ? &tables.strings
                           : tag == DT_GNU_HASH ? &tables.gnu_hash
                           : tag == DT_HASH     ? &tables.old_hash
                                                : NULL;

      if (table != NULL)
        *table = tacho_elf_cursor_at (file, elf_addr);
    }
  return tables;
}

static gboolean
defines (const Tables *tables, guint64 index, const char *name, GElf_Sym *symbol)
{
  TachoCursor entry =
      tacho_cursor_from (tables->symbols, index * tacho_elf_get_symbol_size (tables->word_size));
  TachoCursor text;

  *symbol = tacho_elf_read_symbol (&entry, tables->word_size);
  text = tacho_cursor_from (tables->strings, symbol->st_name);
  return symbol->st_shndx != SHN_UNDEF && g_str_equal (tacho_cursor_string (&text), name);
}

static guint32
get_word (TachoCursor table, guint64 index)
{
  table = tacho_cursor_from (table, index * sizeof (guint32));
  return tacho_cursor_u32 (&table);
}

/* The symbols of a bucket follow each other, and bit 0 of a hash marks the last. */
static gboolean
search_gnu_hash (const Tables *tables, const char *name, GElf_Sym *symbol)
{
  guint32 n_buckets = get_word (tables->gnu_hash, 0), first = get_word (tables->gnu_hash, 1);
  guint64 buckets = 4 + (guint64) get_word (tables->gnu_hash, 2) * tables->word_size / 4;
  guint32 hash = (guint32) elf_gnu_hash (name);
  guint64 index = get_word (tables->gnu_hash, buckets + hash % MAX (n_buckets, 1));

  for (guint i = 0; i < MAX_COMPARED && index != 0 && index >= first; i++, index++)
    {
      guint32 other = get_word (tables->gnu_hash, buckets + n_buckets + index - first);

      if ((other | 1) == (hash | 1) && defines (tables, index, name, symbol))
        return TRUE;
      if (other & 1)
        break;
    }
  return FALSE;
}

static gboolean
search_old_hash (const Tables *tables, const char *name, GElf_Sym *symbol)
{
  guint64 n_buckets = get_word (tables->old_hash, 0);
  guint64 index = get_word (tables->old_hash, 2 + elf_hash (name) % MAX (n_buckets, 1));

  for (guint i = 0; i < MAX_COMPARED && index != 0; i++)
    {
      if (defines (tables, index, name, symbol))
        return TRUE;
      index = get_word (tables->old_hash, 2 + n_buckets + index);
    }
  return FALSE;
}

gboolean
tacho_exports_find (TachoElfFile *file, const char *name, GElf_Sym *symbol)
{
  guint64 dynamic_elf_addr = tacho_exports_get_dynamic_addr (file);
  GElf_Sym unused;
  Tables tables;

  if (dynamic_elf_addr == 0)
    return FALSE;
  tables = find_tables (file, dynamic_elf_addr);
  if (get_word (tables.gnu_hash, 0) != 0)
    return search_gnu_hash (&tables, name, symbol != NULL ? symbol : &unused);
  return get_word (tables.old_hash, 0) != 0 &&
         search_old_hash (&tables, name, symbol != NULL ? symbol : &unused);
}
