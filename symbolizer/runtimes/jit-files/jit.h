/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The generated code of one process over time, from its perf map or jitdump. Worker only. */
#pragma once

#include "symbolizer/protocol/terms.h"
#include "symbolizer/runtimes/jit-files/jit-code.h"

typedef struct TachoJit TachoJit;

TachoJit *tacho_jit_new (TachoNameFlags flags);
void tacho_jit_free (TachoJit *self);

/* Takes @fd. */
void tacho_jit_add_file (TachoJit *self, int fd, TachoJitFormat format);

/* Returns the entry that held @runtime_addr at the monotonic @time_ns, or 0.
 * Reads on in the files when they may have grown since that time. */
guint32 tacho_jit_find (TachoJit *self, guint64 runtime_addr, gint64 time_ns);

/* The same for a frame that will be named: the entry may be a pending one. */
guint32 tacho_jit_find_for_frame (TachoJit *self, guint64 runtime_addr, gint64 time_ns);

/* What tacho_jit_find has found, or NULL. Borrowed until the next call. */
const TachoJitEntry *tacho_jit_get_entry (TachoJit *self, guint32 entry);

/* With @entry 0, names the address if the files by now hold just one name for it.
 * The result is borrowed until the next call. */
const TachoName *tacho_jit_name (TachoJit *self, guint32 entry, guint64 runtime_addr);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoJit, tacho_jit_free)
