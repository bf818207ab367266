/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The text of /tmp/perf-PID.map. */
#include "tests/fuzz/jit.h"

int
LLVMFuzzerTestOneInput (const guint8 *data, gsize size)
{
  fuzz_jit (data, size, TACHO_JIT_PERF_MAP);
  return 0;
}
