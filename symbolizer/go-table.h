/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Go's .gopclntab, which stripping leaves in place: names, lines and frame sizes. Worker only. */
#pragma once

#include <glib.h>

typedef struct TachoGoTable TachoGoTable;

typedef struct
{
  const char *function; /* lasts as long as the table */
  guint64 start_elf_addr;
  guint32 frame_size; /* from the stack pointer to the return address, at this address */
  gboolean is_top;    /* the outermost frame of a goroutine or a thread */
  gboolean writes_sp; /* it switches stacks, so @frame_size cannot be relied on */
} TachoGoFrame;

gboolean tacho_go_table_find_frame (TachoGoTable *self, guint64 elf_addr, TachoGoFrame *frame);
