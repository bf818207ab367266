/* SPDX-License-Identifier: GPL-2.0-or-later */
/* pprof profiles. The importer goes by content, so the seeds are what makes this target its own. */
#include "tests/fuzz/fuzz.h"

int
LLVMFuzzerTestOneInput (const guint8 *data, gsize size)
{
  fuzz_import (data, size);
  return 0;
}
