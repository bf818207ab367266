/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Lists the instructions of a function, for `tacho annotate --asm`. Worker only. */
#pragma once

#include "symbolizer/unwind/module.h"

/* Appends the fields of a TACHO_REPLY_LISTED that follow its cookie, for the function that holds
 * @elf_addr. @module may be NULL. */
void tacho_put_listing (GString *out, TachoModule *module, guint64 elf_addr);
