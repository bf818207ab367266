/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where the stubs of a procedure linkage table lead. Worker only. */
#pragma once

#include "symbolizer/elf/elf-section.h"

typedef struct TachoPlt TachoPlt;

typedef struct
{
  guint32 symbol;            /* an index in .dynsym, or 0 */
  guint64 resolver_elf_addr; /* without a symbol: the ifunc resolver that picks the target */
  guint64 elf_addr;          /* with neither: a function of this file. Never for a stub */
} TachoPltTarget;

TachoPlt *tacho_plt_new (TachoElfFile *file);
void tacho_plt_free (TachoPlt *self);

gboolean tacho_plt_find (TachoPlt *self, guint64 elf_addr, TachoPltTarget *target);

/* The same for a slot of the global offset table, through which Rust and -fno-plt call. */
gboolean tacho_plt_find_slot (TachoPlt *self, guint64 slot_elf_addr, TachoPltTarget *target);

/* Whether the code at @elf_addr does nothing but jump to @target_elf_addr. */
gboolean tacho_stub_jumps_to (TachoElfFile *file, guint64 elf_addr, guint64 target_elf_addr);
