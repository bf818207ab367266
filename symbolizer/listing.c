/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/listing.h"

#include "base/put.h"
#include "symbolizer/arch/arch.h"
#include "symbolizer/elf/elf-section.h"
#include "symbolizer/protocol/protocol.h"
#include "symbolizer/runtimes/go/table.h"
#include "symbolizer/runtimes/runtimes.h"

#define MAX_TARGET_LENGTH 1024

/* The end of the section of code that holds @elf_addr, or 0. A separate debug file has the build ID
 * of its program, and after eu-strip even its segments, but other bytes at their places. */
static guint64
find_code_end (TachoElfFile *file, guint64 elf_addr)
{
  TachoSection section;
  gsize i, size;

  if (tacho_elf_file_bytes_at (file, elf_addr, &size) == NULL)
    return 0;
  for (i = 1; tacho_section_at (file, i, &section); i++)
    if ((section.header.sh_flags & SHF_EXECINSTR) &&
        elf_addr - section.header.sh_addr < section.header.sh_size)
      return section.header.sh_type != SHT_NOBITS ? section.header.sh_addr + section.header.sh_size
                                                  : 0;
  return i == 1 ? elf_addr + size : 0;
}

static guint64
find_start (TachoModule *module, guint64 elf_addr)
{
  TachoGoTable *table = tacho_module_find_runtime (module, &tacho_go_runtime);
  TachoGoFrame frame;

  if (table != NULL && tacho_go_table_find_frame (table, elf_addr, &frame))
    return frame.start_elf_addr;
  return tacho_namer_find_start (tacho_module_get_namer (module), elf_addr);
}

static void
put_target (GString *out, TachoModule *module, const TachoInstructionText *instruction)
{
  guint64 target = instruction->target_elf_addr;
  const char *function = NULL;

  if (instruction->slot_elf_addr != 0)
    function = tacho_namer_follow_slot (tacho_module_get_namer (module), instruction->slot_elf_addr,
                                        &target);
  if (function == NULL && target != 0)
    {
      const TachoName *name = tacho_module_name (module, target);

      function = name->n_levels > 0 ? name->levels[name->n_levels - 1].function : NULL;
    }
  tacho_put_fixed (out, target, 8);
  if (function != NULL)
    g_string_append_len (out, function, (gssize) strnlen (function, MAX_TARGET_LENGTH));
  g_string_append_c (out, '\0');
}

static TachoListingFault
put_instructions (GString *out, TachoModule *module, guint64 elf_addr)
{
  const TachoArch *arch = tacho_arch_for_elf (module->elf);
  const gsize most = out->len + TACHO_MAX_REPLY_SIZE - 4 * MAX_TARGET_LENGTH;
  guint64 start, end = find_code_end (module->file, elf_addr);
  TachoInstructionText instruction;

  if (arch == NULL)
    return TACHO_LISTING_OTHER_PROCESSOR;
  if (end == 0)
    return TACHO_LISTING_NO_CODE;
  start = find_start (module, elf_addr);
  tacho_put_fixed (out, start, 8);
  for (guint64 at = start; at < end && (at <= elf_addr || find_start (module, at) == start);
       at += instruction.size)
    {
      if (at - start >= TACHO_MAX_LISTED_SIZE || out->len > most)
        return TACHO_LISTING_TOO_LARGE;
      if (!arch->format (arch, TACHO_CODE_OF (module->file), at, &instruction))
        return TACHO_LISTING_NO_LIBRARY;
      tacho_put_fixed (out, instruction.size, 1);
      tacho_put_string (out, instruction.text);
      put_target (out, module, &instruction);
    }
  return TACHO_LISTING_SOUND;
}

void
tacho_put_listing (GString *out, TachoModule *module, guint64 elf_addr)
{
  const gsize start = out->len;
  TachoListingFault fault = TACHO_LISTING_NO_CODE;

  tacho_put_fixed (out, TACHO_LISTING_SOUND, 1);
  if (module != NULL && module->elf != NULL)
    {
      tacho_module_blame (module);
      fault = put_instructions (out, module, elf_addr);
    }
  if (fault != TACHO_LISTING_SOUND)
    {
      g_string_truncate (out, start);
      tacho_put_fixed (out, fault, 1);
      tacho_put_fixed (out, 0, 8);
    }
}
