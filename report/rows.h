/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Adds samples up into the rows of a profile. */
#pragma once

#include "base/map.h"
#include "capture/dict.h"

#define TACHO_MAX_KINDS 1024

typedef struct
{
  guint64 weight;
  guint64 count;
} TachoAmount;

/* The samples that agree in all of the first four fields. */
typedef struct
{
  TachoId task;
  TachoId stack;
  TachoEnd end;
  guint32 bin;
  TachoAmount amount;
} TachoRow;

/* Saturates, since imported totals can be any number. */
static inline void
tacho_amount_add (TachoAmount *sum, TachoAmount amount)
{
  if (__builtin_add_overflow (sum->weight, amount.weight, &sum->weight))
    sum->weight = G_MAXUINT64;
  if (__builtin_add_overflow (sum->count, amount.count, &sum->count))
    sum->count = G_MAXUINT64;
}

/* Draws a lot that @part wins with the chance of its share in @sum. Each @draw gives another. */
static inline gboolean
tacho_amount_wins (TachoAmount part, TachoAmount sum, guint64 draw)
{
  return (double) (tacho_hash (draw) >> 11) * 0x1p-53 * (double) sum.weight < (double) part.weight;
}

typedef struct TachoRows TachoRows;

TachoRows *tacho_rows_new (void);

/* @kind is a number below TACHO_MAX_KINDS, and keeps rows apart too. Rows of one bin are only
 * joined while no other bin comes between them. */
void tacho_rows_add (TachoRows *self, const TachoRow *row, guint kind);

/* The memory of the rows so far, in bytes. */
gsize tacho_rows_size (const TachoRows *self);

/* Frees @self and returns the rows and their kinds. Free both with g_free. */
TachoRow *tacho_rows_finish (TachoRows *self, gsize *n_rows, guint16 **kinds);
