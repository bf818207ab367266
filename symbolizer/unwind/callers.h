/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the call before a return address shows about a step. Worker only. */
#pragma once

#include "symbolizer/unwind/walk.h"

typedef enum
{
  TACHO_CALLER_NONE,
  TACHO_CALLER_OF_OTHER, /* its callee is known, and has tables */
  TACHO_CALLER_NATIVE,   /* code with tables */
  TACHO_CALLER_RUNTIME,  /* generated code, or such as V8's builtins */
} TachoCaller;

/* What @runtime_addr would return to. */
TachoCaller tacho_classify_caller (TachoWalk *walk, guint64 runtime_addr);

/* Whether @runtime_addr can be a return address at all. */
gboolean tacho_is_return_address (TachoWalk *walk, guint64 runtime_addr);

/* Finds the function that was called directly from before @runtime_addr, in the file of @leaf. */
gboolean tacho_find_callee (TachoWalk *walk, const TachoPlace *leaf, guint64 runtime_addr,
                            TachoFde *callee);

/* Whether the frame in @caller can have called @leaf, which is in an ELF file. */
gboolean tacho_can_be_caller (TachoWalk *walk, const TachoPlace *leaf, const TachoRegs *caller);

/* Whether the call before @runtime_addr is seen to lead to no generated code. */
gboolean tacho_calls_only_native (TachoWalk *walk, guint64 runtime_addr);

/* Whether generated code shows that no call ends at @runtime_addr. */
gboolean tacho_lacks_call (TachoWalk *walk, guint64 runtime_addr);
