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

/* What the table refers to outside itself. */
typedef struct
{
  guint64 text_elf_addr;  /* 0 to take it from the table */
  const guint8 *funcdata; /* holds the trees of inlined calls; may be NULL */
  gsize funcdata_size;
} TachoGoModule;

/* Reads the formats of Go 1.2 and later. The bytes are borrowed. NULL if they are no such table. */
TachoGoTable *tacho_go_table_new (const void *bytes, gsize size, const TachoGoModule *module);

/* NULL unless @file has Go code. */
TachoGoTable *tacho_go_table_new_for_file (TachoElfFile *file);

void tacho_go_table_free (TachoGoTable *self);

gboolean tacho_go_table_find_frame (TachoGoTable *self, guint64 elf_addr, TachoGoFrame *frame);

/* Appends TachoNameLevel to @levels: the inlined calls at @elf_addr, then the real function. */
void tacho_go_table_find_levels (TachoGoTable *self, guint64 elf_addr, GArray *levels);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoGoTable, tacho_go_table_free)
