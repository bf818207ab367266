/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/arch/arch.h"

#include "symbolizer/arch/arm64/parts.h"

#include <gelf.h>

const TachoArch *
tacho_arch_for_abi (TachoAbi abi)
{
  switch (abi)
    {
    case TACHO_ABI_X86_32:
      return &tacho_arch_x86_32;
    case TACHO_ABI_X86_64:
      return &tacho_arch_x86_64;
    case TACHO_ABI_ARM_64:
      return &tacho_arch_arm64;
    default:
      return NULL;
    }
}

const TachoArch *
tacho_arch_for_elf (Elf *elf)
{
  GElf_Ehdr header;

  if (gelf_getehdr (elf, &header) == NULL || header.e_ident[EI_DATA] != ELFDATA2LSB)
    return NULL;
  if (header.e_machine == EM_386)
    return &tacho_arch_x86_32;
  if (header.e_machine == EM_AARCH64)
    return &tacho_arch_arm64;
  return header.e_machine == EM_X86_64 ? &tacho_arch_x86_64 : NULL;
}

void
tacho_arch_prepare_formats (void)
{
  tacho_arm64_load_capstone ();
}
