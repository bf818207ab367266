/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/arch/plt.h"

#include "base/map.h"
#include "symbolizer/arch/plt-kind.h"

static const char *const stub_sections[] = { ".plt", ".plt.sec", ".plt.got", ".plt.bnd", ".iplt" };

struct TachoPlt
{
  TachoPltFile shared;
  const TachoPltKind *kind; /* NULL for a processor that is not known */
  TachoSection stubs[G_N_ELEMENTS (stub_sections)];

  /* Filled when the first stub is asked for. */
  GArray *targets; /* of TachoPltTarget */
  TachoMap slots;  /* from a slot's address to its index in @targets, plus one */
  TachoSection got;
};

static const TachoPltKind *
find_kind (TachoElfFile *file)
{
  const TachoArch *arch = tacho_arch_for_elf (tacho_elf_file_get_elf (file));

  return arch != NULL ? arch->plt : NULL;
}

TachoPlt *
tacho_plt_new (TachoElfFile *file)
{
  TachoPlt *self = g_new0 (TachoPlt, 1);

  self->shared.file = file;
  self->kind = find_kind (file);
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
  const TachoPltKind *kind = self->kind;
  TachoPltTarget target = { .symbol = relocation->symbol };

  if (relocation->type == kind->indirect)
    {
      TachoCursor slot = tacho_elf_cursor_at (self->shared.file, relocation->elf_addr);

      target.resolver_elf_addr =
          kind->relative == 0 ? tacho_cursor_u32 (&slot) : relocation->addend;
    }
  else if (relocation->type == kind->relative && kind->relative != 0 &&
           relocation->elf_addr - self->got.header.sh_addr < self->got.header.sh_size)
    target.elf_addr = relocation->addend;
  else if (relocation->type != kind->jump_slot && relocation->type != kind->global_data)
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
  TachoElfFile *file = self->shared.file;
  guint word_size = tacho_elf_get_word_size (file);
  TachoRelocation relocation;
  TachoSection section;

  self->targets = g_array_new (FALSE, FALSE, sizeof (TachoPltTarget));
  tacho_section_find (file, ".got", &self->got);
  for (gsize i = 1; tacho_section_at (file, i, &section); i++)
    while ((section.header.sh_flags & SHF_ALLOC) &&
           tacho_section_next_relocation (&section, word_size, &relocation))
      add_relocation (self, &relocation);

  tacho_section_find (file, self->kind->relative == 0 ? ".rel.plt" : ".rela.plt",
                      &self->shared.lazy_relocations);
  if (is_linked_by_mold (file) || !tacho_section_find (file, ".got.plt", &section))
    tacho_section_find (file, ".got", &section);
  self->shared.got_elf_addr = section.header.sh_addr;
}

gboolean
tacho_plt_find_slot (TachoPlt *self, guint64 slot_elf_addr, TachoPltTarget *target)
{
  guint32 index;

  if (self->kind == NULL)
    return FALSE;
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
  for (gsize i = 0; i < G_N_ELEMENTS (stub_sections) && self->kind != NULL; i++)
    {
      const GElf_Shdr *section = &self->stubs[i].header;
      guint64 slot;

      if (elf_addr - section->sh_addr >= section->sh_size)
        continue;
      if (self->targets == NULL)
        read_relocations (self);
      slot = self->kind->find_slot (&self->shared, section->sh_addr, elf_addr);
      if (slot != 0)
        return tacho_plt_find_slot (self, slot, target) && target->elf_addr == 0;
    }
  return FALSE;
}

gboolean
tacho_stub_jumps_to (TachoElfFile *file, guint64 elf_addr, guint64 target_elf_addr)
{
  const TachoPltKind *kind = find_kind (file);

  return kind != NULL && target_elf_addr != 0 &&
         kind->find_jump (file, elf_addr) == target_elf_addr;
}
