/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Streams that undo the wrapping of another. Each recognises its own by the first bytes, returns
 * NULL for anything else, and borrows @source for its life. */
#pragma once

#include "import/stream.h"

/* Real profiles have shrunk to a hundredth at best, and a run of one byte shrinks to a thousandth.
 */
#define TACHO_GZIP_MAX_GROWTH 250
#define TACHO_GZIP_FREE_MIB 16

/* One or more gzip members. It fails with TACHO_ERROR_LIMIT once it has grown past the above. */
TachoStream *tacho_unwrap_gzip (TachoStream *source);

/* UTF-16 with a byte-order mark, as PowerShell redirects text, into UTF-8. */
TachoStream *tacho_unwrap_utf16 (TachoStream *source);
