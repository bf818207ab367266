/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The records of jit-PID.dump. */
#include "tests/fuzz/jit.h"

int
LLVMFuzzerTestOneInput (const guint8 *data, gsize size)
{
  fuzz_jit (data, size, TACHO_JIT_DUMP);
  return 0;
}
