/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Makes rules from DWARF call frame information, as libdw reads it. Worker only. */
#pragma once

#include "symbolizer/arch/arch.h"

/* Where a register of the caller is. */
typedef struct
{
  Dwarf_Op storage[3];
  Dwarf_Op *ops;
  size_t n_ops; /* 0 when unchanged or undefined */
} TachoCfiLocation;

gboolean tacho_cfi_get_location (Dwarf_Frame *row, guint reg, TachoCfiLocation *location);

/* Fills @rule from the row for @elf_addr. FALSE if that cannot be read. */
gboolean tacho_cfi_find_rule (const TachoArch *arch, Dwarf_CFI *cfi, guint64 elf_addr,
                              TachoRule *rule);
