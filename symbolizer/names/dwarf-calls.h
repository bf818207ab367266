/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What DWARF says about the calls and the tail calls of a function. Worker only. */
#pragma once

#include "symbolizer/names/dwarf-names.h"

typedef struct
{
  guint64 elf_addr;   /* in the callee, or 0 if that is not in this file */
  const char *symbol; /* by which it was called; NULL if the compiler may have put in a twin's */
} TachoCallTarget;

/* The function that is called by the instruction which ends at @return_elf_addr. */
TachoCallTarget tacho_dwarf_find_callee (TachoDwarfNames *dwarf, TachoSymbols *table,
                                         guint64 return_elf_addr);

typedef struct
{
  guint count;
  TachoCallTarget target; /* if all of them go there */
  guint64 jump_elf_addr;  /* inside the jump, if there is only one; else 0 */
} TachoTailCalls;

/* Those of the function at @elf_addr. */
TachoTailCalls tacho_dwarf_find_tail_calls (TachoDwarfNames *dwarf, TachoSymbols *table,
                                            guint64 elf_addr);
