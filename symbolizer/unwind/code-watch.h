/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tells whether a name that came after a sample is that of the code which ran. Java writes its perf
 * map at exit, when other methods may have taken the place of discarded ones. Worker only. */
#pragma once

#include "symbolizer/runtimes/jit-files/jit-code.h"
#include "symbolizer/unwind/memory.h"

/* Starts to watch the code of a frame without a name. Returns its version, or 0 if it could never
 * be read. */
guint32 tacho_code_watch_begin (TachoMemory *memory, guint64 runtime_addr, gint64 time_ns);

/* Whether @function has been in place since @runtime_addr, which it holds, had @version. */
gboolean tacho_code_watch_vouches (TachoMemory *memory, guint64 runtime_addr, guint32 version,
                                   const TachoJitEntry *function);
