/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The task that the labels of a pprof sample describe. Labels with no known meaning, such as those
 * of Go's pprof.Do, become the name of a thread that has none: "key=value,key=value". */
#pragma once

#include "import/pprof-tables.h"

/* @program names the process unless a label does. */
TachoId tacho_pprof_add_task (TachoPprofTables *tables, TachoCursor sample, TachoId program);
