/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Go's .gopclntab, which stripping leaves in place: names, lines and frame sizes. Worker only. */
#pragma once

#include "symbolizer/elf/elf-file.h"

typedef struct TachoGoTable TachoGoTable;

typedef struct
{
  const char *function; /* lasts as long as the table */
  guint64 start_elf_addr;
  guint32 frame_size; /* from the stack pointer to the return address, at this address */
  gboolean is_top;    /* the outermost frame of a goroutine or a thread */
  gboolean writes_sp; /* it switches stacks, so @frame_size cannot be relied on */
} TachoGoFrame;

/* Reads the formats of Go 1.2 and later. The bytes are borrowed. NULL if they are no such table.
 * A @text_elf_addr of 0 is taken from the table. */
TachoGoTable *tacho_go_table_new (const void *bytes, gsize size, guint64 text_elf_addr);

/* Says where the trees of inlined calls are, which is outside the table. The bytes are borrowed. */
void tacho_go_table_set_funcdata (TachoGoTable *self, const void *bytes, gsize size);

/* Whether those bytes hold the trees that the table's functions say they have. */
gboolean tacho_go_table_check_funcdata (const TachoGoTable *self);

/* NULL unless @file has Go code. */
TachoGoTable *tacho_go_table_new_for_file (TachoElfFile *file);

void tacho_go_table_free (TachoGoTable *self);

gboolean tacho_go_table_find_frame (TachoGoTable *self, guint64 elf_addr, TachoGoFrame *frame);

/* Appends TachoNameLevel to @levels: the inlined calls at @elf_addr, then the real function. */
void tacho_go_table_find_levels (TachoGoTable *self, guint64 elf_addr, GArray *levels);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoGoTable, tacho_go_table_free)
