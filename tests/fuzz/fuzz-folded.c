/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Folded text, with its gzip and UTF-16 wrappings. */
#include "tests/fuzz/fuzz.h"

int
LLVMFuzzerTestOneInput (const guint8 *data, gsize size)
{
  fuzz_import (data, size);
  return 0;
}
