/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Anonymous code that is a copy of a file's, as where MySQL, PHP's opcache or Node has moved its
 * text onto huge pages. Worker only. */
#pragma once

#include "symbolizer/protocol/terms.h"
#include "symbolizer/unwind/memory.h"
#include "symbolizer/unwind/module.h"

typedef struct TachoCopiedText TachoCopiedText;

/* For one process, whose @memory must outlive it. */
TachoCopiedText *tacho_copied_text_new (TachoModules *modules, TachoMemory *memory);
void tacho_copied_text_free (TachoCopiedText *self);

/* Whether @mapping holds the code of @module at @runtime_addr. Then sets *@file_offset. */
gboolean tacho_copied_text_find (TachoCopiedText *self, const TachoMapping *mapping,
                                 TachoModule *module, guint64 runtime_addr, guint64 *file_offset);
