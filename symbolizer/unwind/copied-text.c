/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/unwind/copied-text.h"

#include "base/clock.h"
#include "base/pages.h"

#include <gelf.h>

#define MAX_VERDICTS 64
#define MAX_SEGMENTS 16

/* The program may still be copying at the first look, and may later put other code there. */
#define VERDICT_LIFE_NS (100 * TACHO_NS_PER_MS)

/* Breakpoints and tracers change a few bytes of a true copy. */
#define BYTES_PER_DIFFERENCE 128

/* What is known about one mapping. It outlasts the process, whose last samples come later. */
typedef struct
{
  TachoMapping mapping;
  gint64 checked_ns;
  gboolean is_copy;
  guint64 load_bias; /* the runtime address minus the ELF address */
} Verdict;

struct TachoCopiedText
{
  TachoModules *modules;
  TachoMemory *memory;
  Verdict verdicts[MAX_VERDICTS];
  guint n_made;
};

TachoCopiedText *
tacho_copied_text_new (TachoModules *modules, TachoMemory *memory)
{
  TachoCopiedText *self = g_new0 (TachoCopiedText, 1);

  self->modules = modules;
  self->memory = memory;
  return self;
}

void
tacho_copied_text_free (TachoCopiedText *self)
{
  g_free (self);
}

static Verdict *
get_verdict (TachoCopiedText *self, const TachoMapping *mapping)
{
  Verdict *verdict;

  for (guint i = 0; i < MIN (self->n_made, MAX_VERDICTS); i++)
    {
      const TachoMapping *known = &self->verdicts[i].mapping;

      if (known->runtime_addr == mapping->runtime_addr && known->file == mapping->file &&
          known->file_offset == mapping->file_offset)
        return &self->verdicts[i];
    }
  verdict = &self->verdicts[self->n_made++ % MAX_VERDICTS];
  *verdict = (Verdict){ .mapping = *mapping };
  return verdict;
}

static const GElf_Phdr *
get_segment (TachoModule *module, guint index)
{
  const GArray *segments = tacho_elf_file_get_segments (module->file);

  return index < MIN (segments->len, MAX_SEGMENTS) ? &g_array_index (segments, GElf_Phdr, index)
                                                   : NULL;
}

static const GElf_Phdr *
find_text (TachoModule *module, guint64 elf_addr)
{
  const GElf_Phdr *segment;

  for (guint i = 0; (segment = get_segment (module, i)) != NULL; i++)
    if ((segment->p_flags & PF_X) && elf_addr - segment->p_vaddr < segment->p_filesz)
      break;
  return segment;
}

/* Whether @page has what @text has in the page of @elf_addr. */
static gboolean
is_same_page (TachoModule *module, const GElf_Phdr *text, guint64 elf_addr, const guint8 *page)
{
  guint64 first_elf_addr = MAX (elf_addr - elf_addr % TACHO_MIN_PAGE_SIZE, text->p_vaddr);
  gsize offset = first_elf_addr % TACHO_MIN_PAGE_SIZE, size, n_differences = 0;
  const guint8 *bytes = tacho_elf_file_bytes_at (module->file, first_elf_addr, &size);

  size = MIN (size, TACHO_MIN_PAGE_SIZE - offset);
  for (gsize i = 0; i < size; i++)
    n_differences += bytes[i] != page[offset + i];
  return size > 0 && n_differences * BYTES_PER_DIFFERENCE <= size;
}

/* The mapping's offset may have been counted on from that of an earlier segment, and lld gives each
 * segment another distance between offset and address. So each distance is tried. */
static void
check (TachoCopiedText *self, Verdict *verdict, TachoModule *module, guint64 runtime_addr)
{
  guint64 file_offset = runtime_addr - verdict->mapping.runtime_addr + verdict->mapping.file_offset;
  const GElf_Phdr *segment;
  guint8 page[TACHO_MIN_PAGE_SIZE];

  verdict->checked_ns = tacho_monotonic_ns ();
  tacho_modules_blame_none (self->modules);
  if (!tacho_memory_read (self->memory, runtime_addr - runtime_addr % TACHO_MIN_PAGE_SIZE, page,
                          TACHO_MIN_PAGE_SIZE))
    return;
  tacho_module_blame (module);
  for (guint i = 0; (segment = get_segment (module, i)) != NULL; i++)
    {
      guint64 elf_addr = file_offset - segment->p_offset + segment->p_vaddr;
      const GElf_Phdr *text = find_text (module, elf_addr);

      if (text == NULL)
        continue;
      verdict->load_bias = runtime_addr - elf_addr;
      verdict->is_copy = is_same_page (module, text, elf_addr, page);
      if (verdict->is_copy)
        return;
    }
}

static gboolean
may_be_text (TachoModule *module, guint64 file_offset)
{
  const GElf_Phdr *segment;

  for (guint i = 0; (segment = get_segment (module, i)) != NULL; i++)
    if (find_text (module, file_offset - segment->p_offset + segment->p_vaddr) != NULL)
      return TRUE;
  return FALSE;
}

gboolean
tacho_copied_text_find (TachoCopiedText *self, const TachoMapping *mapping, TachoModule *module,
                        guint64 runtime_addr, guint64 *file_offset)
{
  Verdict *verdict;
  const GElf_Phdr *text;

  tacho_module_blame (module);
  if (!may_be_text (module, runtime_addr - mapping->runtime_addr + mapping->file_offset))
    return FALSE;
  verdict = get_verdict (self, mapping);
  if (tacho_monotonic_ns () - verdict->checked_ns >= VERDICT_LIFE_NS)
    check (self, verdict, module, runtime_addr);
  text = verdict->is_copy ? find_text (module, runtime_addr - verdict->load_bias) : NULL;
  if (text != NULL)
    *file_offset = runtime_addr - verdict->load_bias - text->p_vaddr + text->p_offset;
  return text != NULL;
}
