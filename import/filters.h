/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Streams that undo the wrapping of another. Each recognises its own by the first bytes, returns
 * NULL for anything else, and borrows @source for its life. */
#pragma once

#include "import/stream.h"

/* One or more gzip members. */
TachoStream *tacho_filter_gzip (TachoStream *source);

/* UTF-16 with a byte-order mark, as PowerShell redirects text, into UTF-8. */
TachoStream *tacho_filter_utf16 (TachoStream *source);
