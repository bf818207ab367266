/* SPDX-License-Identifier: GPL-2.0-or-later */
/* V8's tables from an offset in bytecode or machine code to a position in a script. Worker only. */
#pragma once

#include "symbolizer/runtimes/v8/objects.h"

typedef struct
{
  guint32 offset;   /* from where it holds */
  guint32 position; /* in characters */
  guint32 inlining; /* 0, or one more than the index of the inlined call that it is in */
  guint32 line;     /* 0 until somebody has worked it out */
} TachoV8Position;

/* From the 64 bits in which V8 keeps one. */
TachoV8Position tacho_v8_position_unpack (guint64 packed);

/* Each returns an array of TachoV8Position, or NULL. The second takes a function's or a Code's
 * member that leads to the bytecode. The third is for the code of the baseline compiler. */
GArray *tacho_v8_read_positions (TachoV8 *self, guint64 table);
GArray *tacho_v8_read_bytecode_positions (TachoV8 *self, guint64 holder, guint32 *size);
GArray *tacho_v8_read_baseline_positions (TachoV8 *self, guint64 holder, guint64 table);

/* NULL if @offset is before the first. */
TachoV8Position *tacho_v8_positions_find (GArray *positions, guint32 offset);
