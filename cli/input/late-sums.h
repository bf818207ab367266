/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The sums of source files, for a capture whose recorder could not read them. */
#pragma once

#include "capture/dict.h"

/* Sums each source that everybody may read and that is older than its program. Returns the number
 * of locations that gained a sum. */
guint tacho_add_source_sums (TachoDict *dict);
