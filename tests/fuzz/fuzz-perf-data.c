/* SPDX-License-Identifier: GPL-2.0-or-later */
/* perf.data, from its header through ordering and the tracker to the capture. */
#include "import/perf-header.h"
#include "tests/fuzz/fuzz.h"

int
LLVMFuzzerTestOneInput (const guint8 *data, gsize size)
{
  if (tacho_perf_recognizes (tacho_cursor (data, size)))
    fuzz_import (data, size);
  return 0;
}
