/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Has a worker read a function's instructions from the very build that was recorded. */
#pragma once

#include "import/import.h"
#include "report/instructions.h"

/* Gives each of @listings its instructions or its problem. Of @places it takes the folders in which
 * files are sought. Fails only if no worker can be started. */
gboolean tacho_disassemble (GPtrArray *listings, const TachoProfile *profile,
                            const TachoImportOptions *places, GError **error);
