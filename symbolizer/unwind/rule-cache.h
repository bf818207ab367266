/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds and remembers what the unwinder needs to know about addresses in files. The key is a file
 * and an offset, so processes share the rules of their libraries. Worker only. */
#pragma once

#include "symbolizer/arch/arch.h"
#include "symbolizer/unwind/module.h"

#define TACHO_MAX_CACHED_RULES (96 * 1024) /* then it starts over */

typedef enum
{
  TACHO_CALL_NONE = 1,
  TACHO_CALL_CLOSED, /* of a function with unwind tables that never jumps to another */
  TACHO_CALL_DIRECT, /* of one that jumps only to fixed places, and so not to generated code */
  TACHO_CALL_OPEN,   /* any code may be running under it */
} TachoCall;

typedef struct TachoRuleCache TachoRuleCache;

TachoRuleCache *tacho_rule_cache_new (void);
void tacho_rule_cache_free (TachoRuleCache *self);

/* @module must be an ELF file. With @in_call, @file_offset is one less than a return address.
 * The result is borrowed until the next call. */
const TachoRule *tacho_rule_cache_get (TachoRuleCache *self, TachoModule *module,
                                       guint64 file_offset, gboolean in_call);

/* The rule of tacho_scan_past_jumps. */
const TachoRule *tacho_rule_cache_get_by_code (TachoRuleCache *self, TachoModule *module,
                                               guint64 elf_addr, gboolean in_call);

/* What kind of call ends at @elf_addr. */
TachoCall tacho_rule_cache_get_call (TachoRuleCache *self, TachoModule *module, guint64 elf_addr);
