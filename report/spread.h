/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Divides waits among the bins of time that they cover. They come in the order of their ends, so
 * their rows are kept apart from the others until all are known. */
#pragma once

#include "capture/event.h"
#include "report/rows.h"

typedef struct TachoSpread TachoSpread;

/* Bin N starts at @first_ns + N * @bin_ns. The first and the last also take what lies beyond. */
TachoSpread *tacho_spread_new (gint64 first_ns, gint64 bin_ns, guint32 n_bins);

/* As tacho_rows_add, but for the bin of @row. */
void tacho_spread_add (TachoSpread *self, const TachoRow *row, guint kind, TachoSpan span);

/* The memory in use, in bytes. */
gsize tacho_spread_size (const TachoSpread *self);

/* Frees @self, and adds its rows to @rows. */
void tacho_spread_finish (TachoSpread *self, TachoRows *rows);
