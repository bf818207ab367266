/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Linkers lay stubs out in many ways, so each stub's instructions are read:
 *
 *   [endbr] [bnd] jmp *SLOT      bfd, gold and lld
 *   endbr; push $INDEX           their lazy half, when the jump is in .plt.sec
 *   [endbr] mov $INDEX, %reg     mold
 */
#include "symbolizer/arch/plt.h"

#include "base/map.h"

#define SHORT_STUB_SIZE 8
#define LONG_STUB_SIZE 16

static const char *const stub_sections[] = { ".plt", ".plt.sec", ".plt.got", ".plt.bnd", ".iplt" };

struct TachoPlt
{
  TachoElfFile *file;
  guint word_size;
  gboolean is_i386;
  TachoSection stubs[G_N_ELEMENTS (stub_sections)];

  /* Filled when the first stub is asked for. */
  GArray *targets; /* of TachoPltTarget */
  TachoMap slots;  /* from a slot's address to its index in @targets, plus one */
  TachoSection lazy_relocations;
  TachoSection got;
  guint64 got_elf_addr; /* what %ebx holds in 32-bit position-independent code */
};

static guint
get_machine (TachoElfFile *file)
{
  GElf_Ehdr header;

  return gelf_getehdr (tacho_elf_file_get_elf (file), &header) ? header.e_machine : EM_NONE;
}

TachoPlt *
tacho_plt_new (TachoElfFile *file)
{
  TachoPlt *self = g_new0 (TachoPlt, 1);

  self->file = file;
  self->word_size = tacho_elf_get_word_size (file);
  self->is_i386 = get_machine (file) == EM_386;
  if (self->is_i386 || get_machine (file) == EM_X86_64)
    for (gsize i = 0; i < G_N_ELEMENTS (stub_sections); i++)
      tacho_section_find (file, stub_sections[i], &self->stubs[i]);
  return self;
}

void
tacho_plt_free (TachoPlt *self)
{
  g_clear_pointer (&self->targets, g_array_unref);
  tacho_map_clear (&self->slots);
  g_free (self);
}

static void
add_relocation (TachoPlt *self, const TachoRelocation *relocation)
{
  TachoPltTarget target = { .symbol = relocation->symbol };

  G_STATIC_ASSERT (R_386_JMP_SLOT == R_X86_64_JUMP_SLOT && R_386_GLOB_DAT == R_X86_64_GLOB_DAT);
  if (relocation->type == (self->is_i386 ? R_386_IRELATIVE : R_X86_64_IRELATIVE))
    {
      TachoCursor slot = tacho_elf_cursor_at (self->file, relocation->elf_addr);

      target.resolver_elf_addr = self->is_i386 ? tacho_cursor_u32 (&slot) : relocation->addend;
    }
  else if (relocation->type == R_X86_64_RELATIVE && !self->is_i386 &&
           relocation->elf_addr - self->got.header.sh_addr < self->got.header.sh_size)
    target.elf_addr = relocation->addend;
  else if (relocation->type != R_X86_64_JUMP_SLOT && relocation->type != R_X86_64_GLOB_DAT)
    return;
  g_array_append_val (self->targets, target);
  tacho_map_set (&self->slots, relocation->elf_addr, self->targets->len);
}

static gboolean
is_linked_by_mold (TachoElfFile *file)
{
  TachoSection comment;

  tacho_section_find (file, ".comment", &comment);
  return memmem (comment.bytes.at, tacho_cursor_left (&comment.bytes), "mold ", 5) != NULL;
}

static void
read_relocations (TachoPlt *self)
{
  TachoRelocation relocation;
  TachoSection section;

  self->targets = g_array_new (FALSE, FALSE, sizeof (TachoPltTarget));
  tacho_section_find (self->file, ".got", &self->got);
  for (gsize i = 1; tacho_section_at (self->file, i, &section); i++)
    while ((section.header.sh_flags & SHF_ALLOC) &&
           tacho_section_next_relocation (&section, self->word_size, &relocation))
      add_relocation (self, &relocation);

  tacho_section_find (self->file, self->is_i386 ? ".rel.plt" : ".rela.plt",
                      &self->lazy_relocations);
  if (is_linked_by_mold (self->file) || !tacho_section_find (self->file, ".got.plt", &section))
    tacho_section_find (self->file, ".got", &section);
  self->got_elf_addr = section.header.sh_addr;
}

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
get_lazy_slot (TachoPlt *self, guint64 index)
{
  TachoSection section = self->lazy_relocations;
  TachoRelocation relocation;

  tacho_cursor_take (&section.bytes, self->is_i386 ? index : index * 3 * self->word_size);
  if (!tacho_section_next_relocation (&section, self->word_size, &relocation))
    return 0;
  return relocation.elf_addr;
}

/* The slot that the stub starting at @elf_addr jumps through, or 0 if none starts there. */
static guint64
decode_stub (TachoPlt *self, guint64 elf_addr)
{
  TachoCursor code = tacho_elf_cursor_at (self->file, elf_addr);
  const guint8 *start = code.at;
  gboolean is_marked = skip_endbr (&code);

  if (skip (&code, self->is_i386 ? "\xb9" : "\x41\xbb") || (is_marked && skip (&code, "\x68")))
    return get_lazy_slot (self, tacho_cursor_u32 (&code));

  skip (&code, "\xf2");
  if (self->is_i386 && skip (&code, "\xff\xa3"))
    return (guint32) (self->got_elf_addr + read_displacement (&code));
  if (!skip (&code, "\xff\x25"))
    return 0;
  if (self->is_i386)
    return tacho_cursor_u32 (&code);
  elf_addr += (guint64) (code.at - start) + 4;
  return elf_addr + read_displacement (&code);
}

gboolean
tacho_plt_find_slot (TachoPlt *self, guint64 slot_elf_addr, TachoPltTarget *target)
{
  guint32 index;

  if (self->targets == NULL)
    read_relocations (self);
  index = tacho_map_get (&self->slots, slot_elf_addr);
  if (index != 0)
    *target = g_array_index (self->targets, TachoPltTarget, index - 1);
  return index != 0;
}

gboolean
tacho_plt_find (TachoPlt *self, guint64 elf_addr, TachoPltTarget *target)
{
  for (gsize i = 0; i < G_N_ELEMENTS (stub_sections); i++)
    {
      guint64 offset = elf_addr - self->stubs[i].header.sh_addr;

      if (offset >= self->stubs[i].header.sh_size)
        continue;
      if (self->targets == NULL)
        read_relocations (self);
      for (guint size = SHORT_STUB_SIZE; size <= LONG_STUB_SIZE; size *= 2)
        {
          guint64 slot = decode_stub (self, elf_addr - offset % size);

          if (slot != 0)
            return tacho_plt_find_slot (self, slot, target) && target->elf_addr == 0;
        }
    }
  return FALSE;
}

gboolean
tacho_stub_jumps_to (TachoElfFile *file, guint64 elf_addr, guint64 target_elf_addr)
{
  TachoCursor code = tacho_elf_cursor_at (file, elf_addr);
  const guint8 *start = code.at;
  guint64 distance;

  if (get_machine (file) != EM_X86_64 && get_machine (file) != EM_386)
    return FALSE;
  skip_endbr (&code);
  if (skip (&code, "\xe9"))
    distance = read_displacement (&code);
  else if (skip (&code, "\xeb"))
    distance = (guint64) (gint64) (gint8) tacho_cursor_u8 (&code);
  else
    return FALSE;
  return elf_addr + (guint64) (code.at - start) + distance == target_elf_addr;
}
