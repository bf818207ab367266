/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The text of `perf script`, which the importer knows by its content. */
#include "tests/fuzz/fuzz.h"

int
LLVMFuzzerTestOneInput (const guint8 *data, gsize size)
{
  fuzz_import (data, size);
  return 0;
}
