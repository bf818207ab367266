/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Unwinds Go by the frame sizes in its table, and across its switches of stack. Worker only. */
#pragma once

#include "symbolizer/unwind/walk.h"

/* Fills @rule if @elf_addr is in a Go function. */
gboolean tacho_go_find_rule (const TachoArch *arch, TachoModule *module, guint64 elf_addr,
                             gboolean in_call, TachoRule *rule);

/* Steps by a TACHO_RULE_GO or TACHO_RULE_GO_SWITCH. Where the goroutine's stack was not copied,
 * it may finish the walk from the kernel's chain. */
TachoEnd tacho_go_step (TachoWalk *walk, const TachoPlace *place, TachoRegs *regs);
