/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Proves that what is read from a JVM now was there at a sample's time. Something else can have
 * been at that address only if the JVM has freed memory since, and it counts the occasions for
 * that. */
#pragma once

#include "symbolizer/runtimes/hotspot/jvm.h"

/* Reads the counts now. Once the process is gone, they stay as they last were. */
TachoJvmTally tacho_jvm_tally_now (TachoJvm *self);

/* The same, unless they were read after @time_ns. */
TachoJvmTally tacho_jvm_tally_after (TachoJvm *self, gint64 time_ns);

/* Whether a method, or code, that ran at @time_ns must still have been in place at @later. */
gboolean tacho_jvm_kept_methods (const TachoJvm *self, gint64 time_ns, TachoJvmTally later);
gboolean tacho_jvm_kept_code (const TachoJvm *self, gint64 time_ns, TachoJvmTally later);

/* Whether nothing has been counted since well before @time_ns. What was read sooner after a count
 * may have been dead already, and is then replaced without another. */
gboolean tacho_jvm_had_settled_methods (const TachoJvm *self, gint64 time_ns);
gboolean tacho_jvm_had_settled_code (const TachoJvm *self, gint64 time_ns);

/* Whether a sample may go by what was read before it. After the process's end nothing can tell, so
 * it may only if the JVM had not freed any code for a while. */
gboolean tacho_jvm_can_vouch (const TachoJvm *self, gint64 time_ns);

static inline gboolean
tacho_jvm_tallies_are_equal (TachoJvmTally a, TachoJvmTally b)
{
  return a.n_classes == b.n_classes && a.n_cycles == b.n_cycles && a.n_methods == b.n_methods;
}
