/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Derives a rule for code without unwind tables, such as gcc's crt stubs, most PLTs, V8's builtins
 * and hand-written assembly. Worker only. */
#pragma once

#include "symbolizer/arch/arch.h"

/* Follows the code from @elf_addr to its return. Sets the kind of @rule to TACHO_RULE_SCANNED if
 * that shows where the return address is. */
void tacho_scan (const TachoArch *arch, const TachoMachineCode *code, guint64 elf_addr,
                 gboolean after_call, TachoRule *rule);

/* The same, but after a jump by a pointer it goes on with the next instruction. That is usually a
 * case of a switch, or after a tail call another function, and either returns to the same place. */
void tacho_scan_past_jumps (const TachoArch *arch, const TachoMachineCode *code, guint64 elf_addr,
                            gboolean after_call, TachoRule *rule);

/* The same as the first for a leaf, if the return is near. */
void tacho_scan_briefly (const TachoArch *arch, const TachoMachineCode *code, guint64 elf_addr,
                         TachoRule *rule);

/* The same from a function's start to the call that ends at @return_elf_addr. */
void tacho_scan_to_call (const TachoArch *arch, const TachoMachineCode *code,
                         guint64 start_elf_addr, guint64 return_elf_addr, TachoRule *rule);
