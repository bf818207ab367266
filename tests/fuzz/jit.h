/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the targets for perf maps and jitdump share. */
#pragma once

#include "symbolizer/runtimes/jit-files/jit.h"
#include "tests/fuzz/fuzz.h"

/* Lets the file grow in two steps, and after each looks up addresses all over the first 8 KiB. */
void fuzz_jit (const guint8 *data, gsize size, TachoJitFormat format);
