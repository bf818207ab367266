/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Linkers lay stubs out in many ways, so each stub's instructions are read:
 *
 *   [endbr] [bnd] jmp *SLOT      bfd, gold and lld
 *   endbr; push $INDEX           their lazy half, when the jump is in .plt.sec
 *   [endbr] mov $INDEX, %reg     mold
 */
#include "symbolizer/arch/plt-kind.h"
#include "symbolizer/arch/x86/parts.h"

#define SHORT_STUB_SIZE 8
#define LONG_STUB_SIZE 16

static gboolean
skip (TachoCursor *code, const char *bytes)
{
  gsize size = strlen (bytes);

  return tacho_cursor_left (code) >= size && memcmp (code->at, bytes, size) == 0 &&
         tacho_cursor_take (code, size) != NULL;
}

static gboolean
skip_endbr (TachoCursor *code)
{
  return skip (code, "\xf3\x0f\x1e\xfa") || skip (code, "\xf3\x0f\x1e\xfb");
}

static guint64
read_displacement (TachoCursor *code)
{
  return (guint64) (gint64) (gint32) tacho_cursor_u32 (code);
}

/* 32-bit code counts in bytes, 64-bit code in entries. */
static guint64
get_lazy_slot (const TachoPltFile *self, gboolean is_i386, guint64 index)
{
  TachoSection section = self->lazy_relocations;
  guint word_size = tacho_elf_get_word_size (self->file);
  TachoRelocation relocation;

  tacho_cursor_take (&section.bytes, is_i386 ? index : index * 3 * word_size);
  if (!tacho_section_next_relocation (&section, word_size, &relocation))
    return 0;
  return relocation.elf_addr;
}

/* The slot that the stub starting at @elf_addr jumps through, or 0 if none starts there. */
static guint64
decode_stub (const TachoPltFile *self, gboolean is_i386, guint64 elf_addr)
{
  TachoCursor code = tacho_elf_cursor_at (self->file, elf_addr);
  const guint8 *start = code.at;
  gboolean is_marked = skip_endbr (&code);

  if (skip (&code, is_i386 ? "\xb9" : "\x41\xbb") || (is_marked && skip (&code, "\x68")))
    return get_lazy_slot (self, is_i386, tacho_cursor_u32 (&code));

  skip (&code, "\xf2");
  if (is_i386 && skip (&code, "\xff\xa3"))
    return (guint32) (self->got_elf_addr + read_displacement (&code));
  if (!skip (&code, "\xff\x25"))
    return 0;
  if (is_i386)
    return tacho_cursor_u32 (&code);
  elf_addr += (guint64) (code.at - start) + 4;
  return elf_addr + read_displacement (&code);
}

static guint64
find_slot (const TachoPltFile *self, guint64 first_elf_addr, guint64 elf_addr)
{
  gboolean is_i386 = tacho_arch_for_elf (tacho_elf_file_get_elf (self->file)) == &tacho_arch_x86_32;
  guint64 slot = 0;

  for (guint size = SHORT_STUB_SIZE; size <= LONG_STUB_SIZE && slot == 0; size *= 2)
    slot = decode_stub (self, is_i386, elf_addr - (elf_addr - first_elf_addr) % size);
  return slot;
}

static guint64
find_jump (TachoElfFile *file, guint64 elf_addr)
{
  TachoCursor code = tacho_elf_cursor_at (file, elf_addr);
  const guint8 *start = code.at;
  guint64 distance;

  skip_endbr (&code);
  if (skip (&code, "\xe9"))
    distance = read_displacement (&code);
  else if (skip (&code, "\xeb"))
    distance = (guint64) (gint64) (gint8) tacho_cursor_u8 (&code);
  else
    return 0;
  return elf_addr + (guint64) (code.at - start) + distance;
}

const TachoPltKind tacho_x86_32_plt = {
  R_386_JMP_SLOT, R_386_GLOB_DAT, R_386_IRELATIVE, 0, find_slot, find_jump,
};

const TachoPltKind tacho_x86_64_plt = {
  R_X86_64_JUMP_SLOT, R_X86_64_GLOB_DAT, R_X86_64_IRELATIVE,
  R_X86_64_RELATIVE,  find_slot,         find_jump,
};
