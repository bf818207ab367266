/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Cuts one file of a perf.data into records: undoes compression, steps over the payloads that
 * follow some records, and finds its way back after damage. */
#pragma once

#include "base/ring.h"
#include "import/stream.h"

#define TACHO_PERF_MAX_ZSTD_WINDOW_LOG 27 /* what perf's highest level needs */

/* How far compressed records may grow. A busy loop with perf's largest stack copies shrinks to a
 * 1,400th. Each record takes time to read, so a small one counts for more than its size. */
#define TACHO_PERF_MAX_GROWTH 4000
#define TACHO_PERF_FREE_MIB 64
#define TACHO_PERF_MIN_RECORD_COST 512

/* Nearly all of a large sample is room for a stack, most of it unused. */
#define TACHO_PERF_SPARSE_HEAD 2048
#define TACHO_PERF_SPARSE_TAIL 512

typedef struct
{
  TachoRingRecord raw; /* aligned, and borrowed until the next one */
  guint64 file_offset; /* of its data, if that can be read again; else 0 */
  gboolean sparse;     /* only the head and the tail of its data were read */
} TachoPerfFrame;

typedef struct
{
  gboolean cut;           /* it ends inside a record, or before it should */
  guint64 damaged_bytes;  /* that were passed over */
  guint64 damaged_offset; /* of the first of them */
  const GError *error;    /* why it cannot go on, or NULL */
} TachoPerfDamage;

typedef struct TachoPerfFraming TachoPerfFraming;

/* Borrows @stream, and reads it up to the offset @end. */
TachoPerfFraming *tacho_perf_framing_new (TachoStream *stream, guint64 end, gboolean swapped);
void tacho_perf_framing_free (TachoPerfFraming *self);

gboolean tacho_perf_framing_next (TachoPerfFraming *self, TachoPerfFrame *frame);

/* Reads the rest of a sparse frame. */
gboolean tacho_perf_framing_complete (TachoPerfFraming *self, TachoPerfFrame *frame);

/* Returns the data of @frame, which it moves to where it may be changed. */
guint8 *tacho_perf_framing_make_writable (TachoPerfFraming *self, TachoPerfFrame *frame);

TachoPerfDamage tacho_perf_framing_get_damage (const TachoPerfFraming *self);
