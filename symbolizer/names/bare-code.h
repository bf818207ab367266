/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds where functions start in code with neither symbols nor unwind tables, such as the assembly
 * of a stripped codec, so that each gets one row and not one for every address. Worker only. */
#pragma once

#include "symbolizer/elf/elf-file.h"

typedef struct TachoBareCode TachoBareCode;

/* @file is borrowed. */
TachoBareCode *tacho_bare_code_new (TachoElfFile *file);
void tacho_bare_code_free (TachoBareCode *self);

/* The lowest address of the code that is tied to @elf_addr by branches, or else @elf_addr. */
guint64 tacho_bare_code_find_start (TachoBareCode *self, guint64 elf_addr);
