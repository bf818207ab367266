/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds compiled WebAssembly in the lists of its module, and names it. Worker only. */
#pragma once

#include "symbolizer/runtimes/v8/functions.h"

/* Returns the function whose code is at @runtime_addr, and sets that code's bounds; or NULL.
 * Without an @instance, it looks in the modules that it has seen. */
TachoV8Function *tacho_v8_find_wasm (TachoV8 *self, guint64 instance, guint64 runtime_addr,
                                     guint64 *start, guint32 *size);

void tacho_v8_module_free (gpointer data);
