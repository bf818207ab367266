/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns what a big-endian machine recorded into what collector/sampling/perf-decode.h reads. */
#pragma once

#include "collector/sampling/perf-decode.h"

/* Also takes out of `sample_type` the fields after the call chain, which stay unswapped: they only
 * serve to unwind, and no big-endian processor is unwound. */
void tacho_perf_swap_attr (struct perf_event_attr *attr);

/* @body is a writable copy of the data of @raw. */
void tacho_perf_swap_record (const TachoPerfLayout *layout, const TachoRingRecord *raw,
                             guint8 *body);
