/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The names of a JVM's threads, of which the kernel has at most 15 bytes. Worker only. */
#pragma once

#include "symbolizer/runtimes/hotspot/jvm.h"

/* For TachoJvm's `threads`. */
GArray *tacho_jvm_threads_new (void);

/* The thread that has @sp in its stack now, if it had the same name before @time_ns and ever since;
 * or NULL. It stays until the next call. */
const TachoThreadName *tacho_jvm_name_thread (TachoJvm *self, guint64 sp, gint64 time_ns);
