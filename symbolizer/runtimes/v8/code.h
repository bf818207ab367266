/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The machine code that V8 has generated, and which functions run where in it. Worker only. */
#pragma once

#include "symbolizer/runtimes/v8/functions.h"

typedef struct
{
  TachoV8Function *function; /* NULL for a built-in one */
  TachoV8Position call;      /* in its caller */
} TachoV8Inlining;

typedef struct
{
  guint64 start;
  guint32 size;
  TachoV8Function *function; /* NULL for a copy of the interpreter's entry */
  gboolean is_baseline;
  gboolean lacks_own_lines; /* only the positions of inlined functions can be trusted */
  GArray *positions;        /* or NULL */
  TachoV8Inlining *inlinings;
  guint n_inlinings;

  /* Private. */
  guint32 *hashes; /* of each block */
  gint64 read_ns;
} TachoV8Code;

GTree *tacho_v8_codes_new (void);

/* The code at @runtime_addr, if it has there what @frame had at @time_ns; or NULL. It stays until
 * the next call. */
const TachoV8Code *tacho_v8_find_code (TachoV8 *self, guint64 runtime_addr,
                                       const TachoV8Frame *frame, gint64 time_ns);
