/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Makes rules from the frame sizes in Go's table. Worker only. */
#pragma once

#include "symbolizer/arch/arch.h"
#include "symbolizer/unwind/module.h"

gboolean tacho_go_find_function (TachoModule *module, guint64 elf_addr, TachoGoFrame *frame);

/* Fills @rule if @elf_addr is in a Go function. */
gboolean tacho_go_find_rule (const TachoArch *arch, TachoModule *module, guint64 elf_addr,
                             gboolean in_call, TachoRule *rule);
