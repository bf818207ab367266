/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Parses a perf map or a jitdump, piece by piece as it is written. Worker only. */
#pragma once

#include "symbolizer/protocol/terms.h"
#include "symbolizer/runtimes/jit-files/jit-code.h"

/* What a line or a record may take, apart from its machine code. */
#define TACHO_JIT_MAX_RECORD (256 * 1024)

/* Set the first three fields and zero the rest. */
typedef struct
{
  TachoJitFormat format;
  TachoJitCode *code;
  gboolean wants_lines;

  /* For entries with no time of their own, as in TachoJitEntry. */
  gint64 after_ns;
  gint64 by_ns;

  gboolean in_long_line;
  gboolean has_header;
  gboolean is_broken; /* the framing is lost, so nothing more can be read */
  gboolean has_times;
  gint64 latest_ns; /* of any record */
  guint32 line_bias;
  guint64 lines_runtime_addr;
  GBytes *lines; /* the debug record that waits for its code */
} TachoJitParser;

/* Returns how far to advance in the file. That is less than @size if the bytes end inside a record,
 * which should be offered again, and more if the rest of a record is of no use. */
guint64 tacho_jit_parser_feed (TachoJitParser *self, const void *bytes, gsize size);

void tacho_jit_parser_clear (TachoJitParser *self);
