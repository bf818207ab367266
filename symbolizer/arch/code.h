/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Machine code as plain bytes, whether of a file or of a process's memory. Worker only. */
#pragma once

#include "symbolizer/arch/rule.h"
#include "symbolizer/elf/elf-file.h"

/* For a file, addresses are ELF addresses. For any other code they are what its source makes them.
 */
typedef struct
{
  /* The bytes from @addr on, or NULL. They need last only until the next call. */
  const guint8 *(*get_bytes) (gpointer source, guint64 addr, gsize *size);

  /* Whether unwind tables cover @addr, which shows that it is in another function. May be NULL. */
  gboolean (*has_tables) (gpointer source, guint64 addr);
  gpointer source;

  /* For generated code, which can jump into a file: the rule that tables give there. May be NULL.
   */
  gboolean (*find_rule) (gpointer source, guint64 addr, TachoRule *rule);
} TachoMachineCode;

/* NULL unless there are @size bytes at @addr. */
static inline const guint8 *
tacho_code_get (const TachoMachineCode *code, guint64 addr, gsize size)
{
  gsize available;
  const guint8 *bytes = code->get_bytes (code->source, addr, &available);

  return bytes != NULL && available >= size ? bytes : NULL;
}

static inline const guint8 *
tacho_file_code_get_bytes (gpointer file, guint64 elf_addr, gsize *size)
{
  return tacho_elf_file_bytes_at (file, elf_addr, size);
}

static inline gboolean
tacho_file_code_has_tables (gpointer file, guint64 elf_addr)
{
  TachoFde fde;

  return tacho_elf_file_find_eh_frame (file, elf_addr, &fde);
}

/* The code of a TachoElfFile, good until the end of the block. */
#define TACHO_CODE_OF(file)                                                                        \
  (&(const TachoMachineCode){ tacho_file_code_get_bytes, tacho_file_code_has_tables, (file), NULL })
