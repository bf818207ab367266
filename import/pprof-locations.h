/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Puts the locations of a pprof profile into the dictionary. Those that it leaves without names are
 * named from the file that has their mapping's build ID, if that is at hand. */
#pragma once

#include "import/import.h"
#include "import/pprof-tables.h"

/* Fails only if a worker is needed and cannot be started. */
gboolean tacho_pprof_add_locations (TachoPprofTables *tables, const TachoImportOptions *options,
                                    GError **error);
