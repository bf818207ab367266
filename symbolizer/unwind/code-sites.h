/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rules that following a process's generated code has given, by address. Worker only. */
#pragma once

#include "symbolizer/unwind/walk.h"

/* Sets @rule for @runtime_addr, a return address if @in_call, to TACHO_RULE_SCANNED or to
 * TACHO_RULE_NONE. It is that of the code as it was after the sample if @afresh, and else may be
 * that of earlier code. FALSE if the code could never be read. */
gboolean tacho_code_sites_follow (TachoWalk *walk, guint64 runtime_addr, gboolean in_call,
                                  gboolean afresh, TachoRule *rule);
