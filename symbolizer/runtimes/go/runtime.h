/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the parts of Go's runtime share. Worker only. */
#pragma once

#include "symbolizer/runtimes/go/table.h"
#include "symbolizer/runtimes/runtimes.h"

gboolean tacho_go_find_function (TachoModule *module, guint64 elf_addr, TachoGoFrame *frame);

/* Where the goroutine's stack was not copied, it may finish the walk from the kernel's chain. */
TachoEnd tacho_go_step (gpointer table, TachoWalk *walk, const TachoPlace *place, TachoRegs *regs);
