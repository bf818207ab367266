/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a runtime has said about its generated code: ranges, names and since when. Worker only. */
#pragma once

#include "symbolizer/protocol/name.h"

/* Past either limit, all earlier entries are forgotten. */
#define TACHO_JIT_MAX_ENTRIES (1024 * 1024)
#define TACHO_JIT_MAX_BYTES (64 * 1024 * 1024) /* of names and lines */

#define TACHO_JIT_AMBIGUOUS G_MAXUINT32 /* in place of an entry's id */

typedef struct
{
  guint32 offset; /* in the code; the line holds up to the next one's */
  guint32 line;
  const char *source;
} TachoJitLine;

typedef struct
{
  guint64 runtime_addr;
  guint64 size;
  const char *name; /* NULL where code has moved away */

  /* The code came to be there after the first time and no later than the second. */
  gint64 after_ns;
  gint64 by_ns;

  const TachoJitLine *lines;
  guint32 n_lines;
} TachoJitEntry;

typedef struct TachoJitCode TachoJitCode;

TachoJitCode *tacho_jit_code_new (void);
void tacho_jit_code_free (TachoJitCode *self);

/* Copies @entry, whose strings and lines may be those of an earlier one. Later entries win. */
void tacho_jit_code_add (TachoJitCode *self, const TachoJitEntry *entry);

/* The id of the entry that held @runtime_addr at some time from @first_ns to @last_ns,
 * TACHO_JIT_AMBIGUOUS, or 0. */
guint32 tacho_jit_code_find_between (TachoJitCode *self, guint64 runtime_addr, gint64 first_ns,
                                     gint64 last_ns);

/* The same for an unknown time: an id if the address has only ever had one name. */
guint32 tacho_jit_code_find_only (TachoJitCode *self, guint64 runtime_addr);

/* The latest entry that holds @runtime_addr, or NULL. */
const TachoJitEntry *tacho_jit_code_find_latest (TachoJitCode *self, guint64 runtime_addr);

/* NULL if it has been forgotten. Borrowed until the next addition. */
const TachoJitEntry *tacho_jit_code_get (TachoJitCode *self, guint32 id);
